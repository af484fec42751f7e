// SPDX-License-Identifier: GPL-2.0
/*
 * Merges the events of all threads by time: a k-way merge, with a binary heap.
 *
 * Chunks are looked at one after another, so an event may be missed although a later
 * one is seen. That does no harm: whatever depends on the missed event happened after
 * the looking began, and the caller goes no further than that.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/util.h"
#include "memloc/heap/channel.h"
#include "memloc/heap/replay.h"
#include "memloc/model/key.h"
#include "memloc/model/space.h"
#include "memloc/perfdata/heap_fact.h"

/* A time that is further ahead than this was never read from the clock. */
#define FUTURE_NS	(3600 * NSEC_PER_SEC)

int replay__init(struct replay *replay, clockid_t clock, struct spaces *spaces, struct strbuf *out)
{
	*replay = (struct replay){ .spaces = spaces, .out = out };
	INIT_LIST_HEAD(&replay->channels);
	ticks__init(&replay->ticks, clock);
	heap_processes__init(&replay->processes, &replay->stacks);
	return stack_table__init(&replay->stacks);
}

static void drop_channel(struct replay *replay, struct channel *channel)
{
	replay->dropped_before += channel__dropped(channel);
	list_del(&channel->node);
	channel__delete(channel);
}

void replay__exit(struct replay *replay)
{
	struct channel *channel, *next;

	heap_processes__clear(&replay->processes);
	list_for_each_entry_safe(channel, next, &replay->channels, node)
		drop_channel(replay, channel);
	stack_table__exit(&replay->stacks);
	free(replay->queue);
}

u64 replay__dropped(const struct replay *replay)
{
	u64 dropped = replay->dropped_before;
	const struct channel *channel;

	list_for_each_entry(channel, &replay->channels, node)
		dropped += channel__dropped(channel);
	return dropped;
}

static void sift_down(struct replay *replay, size_t at)
{
	struct cursor **queue = replay->queue, *cursor = queue[at];

	for (size_t child = 2 * at + 1; child < replay->nr_queued; child = 2 * at + 1) {
		if (child + 1 < replay->nr_queued && queue[child + 1]->time < queue[child]->time)
			child++;
		if (cursor->time <= queue[child]->time)
			break;
		queue[at] = queue[child];
		at = child;
	}
	queue[at] = cursor;
}

static int enqueue(struct replay *replay, struct cursor *cursor)
{
	if (realloc_array_as_needed(replay->queue, replay->allocated_queue, replay->nr_queued,
				    NULL))
		return -ENOMEM;
	replay->queue[replay->nr_queued++] = cursor;
	return 0;
}

int replay__refresh(struct replay *replay)
{
	u64 latest = ticks__read(&replay->ticks) + FUTURE_NS * ticks__per_ns(&replay->ticks);
	struct channel *channel, *next_channel;
	struct cursor *cursor, *next;
	int err = 0;

	replay->nr_queued = 0;
	list_for_each_entry_safe(channel, next_channel, &replay->channels, node) {
		if (channel->attached && !channel->process) {
			drop_channel(replay, channel);
			continue;
		}
		channel->latest = latest;
		err = err ?: channel__refresh(channel);
		if (!channel->attached)
			err = err ?: enqueue(replay, &channel->at_hello);
		list_for_each_entry_safe(cursor, next, &channel->cursors, node) {
			if (!err && cursor__peek(cursor))
				err = enqueue(replay, cursor);
		}
	}
	for (size_t i = replay->nr_queued / 2; i--;)
		sift_down(replay, i);
	return err;
}

/* Returns the number of the stack that has the return addresses @ids, or an error. */
static noinline int learn_stack(struct replay *replay, const struct channel *channel,
				const struct heap_event *event, const u16 *ids)
{
	struct return_address frame = {
		.space = spaces__find(replay->spaces, channel->pid),
		.time = ticks__to_ns(&replay->ticks, event->time),
	};
	int stack = 0, shorter = -1;

	for (; frame.depth < event->stack && stack > shorter; frame.depth++) {
		frame.ip = channel->wire->calls[ids[frame.depth]];
		shorter = stack;
		stack = stack_table__extend(&replay->stacks, shorter, &frame, replay->out);
	}
	return stack;
}

/* Replaces the depth in @event with the number of the stack at @words. */
static __always_inline int find_stack(struct replay *replay, struct channel *channel,
				      struct heap_event *event, const u64 *words)
{
	u64 hash = event->stack;
	int left = event->stack;

	/* The last word may end in what was there before. */
	for (const u64 *word = words; left > 0; word++, left -= 4)
		hash = key__mix(hash, left < 4 ? *word << 16 * (4 - left) : *word);

	if (hash != channel->last_hash &&
	    !hashmap__find(&channel->stacks, hash, &channel->last_stack)) {
		int stack = learn_stack(replay, channel, event, (const u16 *)words);

		if (stack < 0)
			return stack;
		if (channel->stacks.sz == HEAP_MAX_STACKS)
			hashmap__clear(&channel->stacks);
		if (hashmap__add(&channel->stacks, hash, (long)stack))
			return -ENOMEM;
		channel->last_stack = stack;
	}
	channel->last_hash = hash;
	event->stack = channel->last_stack;
	return 0;
}

/* Applies at least one event of @cursor, and more while they are no later than @until. */
static int run_cursor(struct replay *replay, struct cursor *cursor, u64 until)
{
	struct channel *channel = cursor->channel;
	struct live_heap *heap = &channel->process->heap;
	struct heap_event event;
	int err;

	do {
		const u64 *stack = cursor__read(cursor, &event);

		if (!stack)
			return 0;
		err = event.stack ? find_stack(replay, channel, &event, stack) : 0;
		err = err ?: live_heap__apply(heap, &event);
	} while (!err && cursor->at < cursor->end &&
		 READ_ONCE(*cursor__words(cursor)) >> WIRE_KIND_BITS <= until);
	return err;
}

int replay__until(struct replay *replay, u64 time)
{
	struct cursor **queue = replay->queue;
	int err = 0;

	while (replay->nr_queued && queue[0]->time <= time && !err) {
		struct cursor *cursor = queue[0];
		struct channel *channel = cursor->channel;
		bool has_more = false;
		u64 until = time;

		for (size_t i = 1; i <= 2 && i < replay->nr_queued; i++)
			until = min(until, queue[i]->time);

		if (!channel->attached) {
			channel->attached = true;
			err = heap_processes__attach(&replay->processes, channel);
			has_more = cursor != &channel->at_hello;
		} else if (cursor != &channel->at_hello && channel->process && !channel->damaged) {
			err = run_cursor(replay, cursor, until);
			has_more = cursor__peek(cursor);
		}
		if (!has_more)
			queue[0] = queue[--replay->nr_queued];
		if (replay->nr_queued)
			sift_down(replay, 0);
	}
	return err;
}
