/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_WRITER_H
#define __PERF_MEMLOC_PRELOAD_WRITER_H

#include "memloc/heap/preload/process.h"

#define PREFETCH_WORDS	64
/* With a chunk in this many ticks, the clock would take more than 2% of the time. */
#define DENSE_TICKS	0x80000

/* Takes a writer for the function with that @frame. Returns NULL if nothing is recorded. */
struct writer *writer__take(u64 frame);

/* Makes room for any one event, with its time and its stack. */
bool writer__make_room(struct writer *writer, struct wire *wire);
/* After that event. */
void writer__unlock_chunk(struct writer *writer, struct wire *wire);

/* This thread's own writer if it is where the search begins and is not in use, or NULL. */
static __always_inline struct writer *writer__take_quickly(u64 frame)
{
	struct writer *writer = &process.owned[wire__hash(this_thread(), WRITER_BITS)];

	/* Otherwise the compiler computes it again for each field. */
	asm("" : "+r"(writer));
	if (unlikely(writer->owner != this_thread() || writer->holder))
		return NULL;
	writer->holder = frame;
	barrier();
	return writer;
}

static __always_inline void writer__release(struct writer *writer)
{
	store_release(&writer->holder, 0);
}

static __always_inline u64 *writer__words(const struct writer *writer)
{
	return &writer->chunk->words[writer->used];
}

/* Shows the recorder the next @nr_words. */
static __always_inline void writer__commit(struct writer *writer, unsigned int nr_words)
{
	struct wire_chunk *chunk = writer->chunk;
	u32 used = writer->used + nr_words;

	/* The recorder has read these lines on another CPU. */
	__builtin_prefetch(&chunk->words[used] + PREFETCH_WORDS, 1);
	writer->used = used;
	store_release(&chunk->used, used);
}

/* Returns the event for the present @time. No two are equal, so chunks merge in order. */
static __always_inline u64 writer__time_event(struct writer *writer, u64 time)
{
	writer->time = time > writer->time ? time : writer->time + 1;
	writer->freed = FREED_NOTHING;
	return writer->time << WIRE_KIND_BITS | WIRE_TIME;
}

#endif /* __PERF_MEMLOC_PRELOAD_WRITER_H */
