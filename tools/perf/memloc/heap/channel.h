/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_CHANNEL_H
#define __PERF_MEMLOC_HEAP_CHANNEL_H

#include <linux/list.h>
#include "util/hashmap.h"
#include "memloc/heap/live_heap.h"
#include "memloc/perfdata/heap_obstacle.h"

struct heap_process;

/**
 * struct cursor - The recorder's place in a chunk that a thread has taken.
 * @node: Its place among the channel's cursors.
 * @channel: The channel.
 * @index: The chunk's index.
 * @at: The first word that has not been read.
 * @end: How many words were complete at the start of this round.
 * @closed: No more will follow those.
 * @time: The time of the event at @at, in ticks.
 */
struct cursor {
	struct list_head	node;
	struct channel		*channel;
	u32			index, at, end;
	bool			closed;
	u64			time;
};

/**
 * struct channel - The recorder's end of one process's shared memory.
 * @node: Its place among all channels.
 * @pid: The process.
 * @hello: Its first message.
 * @wire: The memory, or NULL if the process has an obstacle.
 * @process: Where its events go. It is NULL before the hello's time, and after the end.
 * @at_hello: A cursor with no chunk, which queues the hello among the events by its time.
 * @attached: The hello has been replayed, which ties the channel to its process.
 * @damaged: The memory holds something that the library cannot have written.
 * @obstacle: Why the library itself has marked it as damaged, or 0.
 * @latest: No event in this round can be later than this.
 * @cursors: The chunks that are being read.
 * @open: A bit for each of those.
 * @stacks: The number of each stack so far, by a hash of its ids.
 * @last_hash: The hash of the latest stack.
 * @last_stack: Its number.
 */
struct channel {
	struct list_head	node;
	u32			pid;
	struct wire_hello	hello;
	struct wire		*wire;
	struct heap_process	*process;
	struct cursor		at_hello;
	bool			attached, damaged;
	enum heap_obstacle	obstacle;
	u64			latest;
	struct list_head	cursors;
	u64			open[WIRE_CHUNKS / 64];
	struct hashmap		stacks;
	u64			last_hash;
	long			last_stack;
};

/* @memory is the descriptor that came with @hello, or -1. The caller closes it. */
struct channel *channel__new(u32 pid, const struct wire_hello *hello, int memory);
void channel__delete(struct channel *channel);

/* Finds out what has been written since the last time, and sets each cursor's end. */
int channel__refresh(struct channel *channel);

/* Sets the cursor's time and returns true if it has an event. If not, it may be gone. */
bool cursor__peek(struct cursor *cursor);

/* Whether @block may have been freed by @time, in an event that was dropped. */
bool channel__doubts(const struct channel *channel, const struct live_block *block, u64 time);

/* Whether any event up to @time is missing. */
bool channel__has_gap(const struct channel *channel, u64 time);

/* Whether a child that is forked at @time has a seccomp filter, and so stays silent. */
bool channel__has_filter(const struct channel *channel, u64 time);

u64 channel__dropped(const struct channel *channel);
/* The time of the last event that was dropped, or 0. */
u64 channel__last_drop(const struct channel *channel);

static __always_inline const u64 *cursor__words(const struct cursor *cursor)
{
	return &cursor->channel->wire->chunks[cursor->index].words[cursor->at];
}

/*
 * Reads the next event, with the depth of its stack in place of the stack's number.
 * Returns where the stack is. If there is no event, marks the channel and returns NULL.
 */
static __always_inline const u64 *cursor__read(struct cursor *cursor, struct heap_event *event)
{
	const u64 *words = cursor__words(cursor);
	struct channel *channel = cursor->channel;
	u64 first = READ_ONCE(words[0]), third = 0;
	unsigned int nr_words;

	event->kind = first & ((1 << WIRE_KIND_BITS) - 1);
	event->time = first >> WIRE_KIND_BITS;
	nr_words = wire_kind__words(event->kind);
	if (unlikely(!event->kind || event->kind >= NR_WIRE_KINDS ||
		     cursor->end - cursor->at < nr_words || event->time > channel->latest))
		goto damaged;

	cursor->at += nr_words;
	event->addr = READ_ONCE(words[1]);
	if (nr_words > 2)
		third = READ_ONCE(words[2]);
	event->tid = nr_words > 3 ? READ_ONCE(words[3]) : 0;
	/* The end of a block must not wrap around. */
	event->size = (s64)event->addr < 0 ? 0 : third & WIRE_MAX_SIZE;
	event->stack = third >> WIRE_SIZE_BITS;
	if (likely(event->stack <= WIRE_MAX_DEPTH &&
		   cursor->end - cursor->at >= wire_stack__words(event->stack))) {
		cursor->at += wire_stack__words(event->stack);
		return words + nr_words;
	}
damaged:
	channel->damaged = true;
	return NULL;
}

#endif /* __PERF_MEMLOC_HEAP_CHANNEL_H */
