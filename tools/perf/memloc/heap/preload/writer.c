// SPDX-License-Identifier: GPL-2.0
/* Gives threads their writers, and writers their chunks. */
#include <unistd.h>
#include "memloc/heap/preload/connect.h"
#include "memloc/heap/preload/writer.h"

/* A time, a stack and two of the longest events, and the time that ends the chunk. */
#define MOST_WORDS	(1 + 2 + WIRE_MAX_DEPTH + 2 * 4 + 1)
/* One chunk in this many has all its times even so, as a sample of exact lifetimes. */
#define EXACT_EVERY	32
/* How long MAX_SLEEPS take, roughly. */
#define MAX_SPIN_TICKS	0x20000000

/* A signal handler runs below the frame that it interrupts, unless it has left by longjmp(). */
static bool is_abandoned(u64 holder, u64 frame)
{
	u64 end = process__stack_end(frame);

	return holder <= frame && end && process__stack_end(holder) == end;
}

static bool writer__try(struct writer *writer, u64 frame)
{
	u64 holder = READ_ONCE(writer->holder);

	if ((holder && !is_abandoned(holder, frame)) ||
	    !__sync_bool_compare_and_swap(&writer->holder, holder, frame))
		return false;
	/* What the last holder has left half done is replaced. */
	if (holder) {
		u32 used = writer->chunk ? READ_ONCE(writer->chunk->used) : WIRE_CHUNK_WORDS;

		writer->room = used < WIRE_CHUNK_WORDS ? WIRE_CHUNK_WORDS - used : 0;
		writer->round = 0;
	}
	if (!writer->nr_chunks && __atomic_exchange_n(&process.has_writer, true, __ATOMIC_SEQ_CST))
		process.is_threaded = true;
	return true;
}

struct writer *writer__take(u64 frame)
{
	u64 thread = this_thread(), first = wire__hash(thread, WRITER_BITS);

	if (!process.started)
		process__start(environ);
	if (!load_acquire(&process.wire))
		return NULL;

	/* A writer outlasts its thread, and goes to the next one that gets the same stack. */
	for (int i = 0; i < WRITER_WINDOW; i++) {
		struct writer *writer = &process.owned[first + i];

		if (!writer->owner)
			__sync_bool_compare_and_swap(&writer->owner, 0, thread);
		if (writer->owner == thread && writer__try(writer, frame))
			return writer;
	}
	for (int i = 0; i < SHARED_WRITERS; i++) {
		struct writer *writer = &process.shared[(first + i) % SHARED_WRITERS];

		/* One has an owner only when it is out of use: see fork.c. */
		if (!writer->owner && writer__try(writer, frame))
			return writer;
	}
	return NULL;
}

static struct wire_chunk *take_chunk(struct wire *wire)
{
	for (int i = 0; i < WIRE_CHUNKS / 64; i++) {
		u64 taken = load_acquire(&wire->taken[i]);

		for (int tries = 0; ~taken && tries < 64; tries++) {
			int bit = __builtin_ctzll(~taken);

			/* Pairs with the recorder's release, after it has emptied the chunk. */
			taken = __atomic_fetch_or(&wire->taken[i], 1ULL << bit, __ATOMIC_ACQUIRE);
			if (!(taken & 1ULL << bit))
				return &wire->chunks[i * 64 + bit];
		}
	}
	return NULL;
}

/* After one timeout, no thread waits again until the recorder has handed a chunk back. */
static struct wire_chunk *wait_for_chunk(struct wire *wire)
{
	for (u64 sleeps = 0, since = 0;;) {
		u64 returns = load_acquire(&wire->returns);
		struct wire_chunk *chunk;

		if (process.gave_up_at == returns + 1 || READ_ONCE(wire->magic) != WIRE_MAGIC)
			return NULL;
		chunk = take_chunk(wire);
		if (chunk)
			return chunk;

		since = since ?: process__time();
		if (program.is_filtered ? process__time() - since > MAX_SPIN_TICKS :
					  sleeps++ >= MAX_SLEEPS)
			process.gave_up_at = returns + 1;
		else if (!program.is_filtered)
			short_sleep();
	}
}

static void writer__close_chunk(struct writer *writer)
{
	struct wire_chunk *chunk = writer->chunk;

	/* The last frees are waiting for a time. */
	if (writer->room) {
		*writer__words(writer) = writer__time_event(writer);
		writer__commit(writer, 1);
	}
	writer->room = 0;
	writer->round = 0;
	barrier();
	writer->chunk = NULL;
	store_release(&chunk->closed, true);
}

bool writer__make_room(struct writer *writer, struct wire *wire)
{
	if (writer->room >= MOST_WORDS)
		return true;
	if (writer->chunk)
		writer__close_chunk(writer);
	writer->chunk = wait_for_chunk(wire);
	if (!writer->chunk)
		return false;

	writer->room = WIRE_CHUNK_WORDS;
	writer->nr_chunks = writer->nr_chunks % EXACT_EVERY + 1;
	writer->is_dense = writer->time - writer->chunk_time < DENSE_TICKS &&
			   writer->nr_chunks != 1;
	writer->chunk_time = writer->time;
	return true;
}
