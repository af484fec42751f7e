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
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include "util/util.h"
#include "memloc/heap/channel.h"
#include "memloc/heap/replay.h"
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
	list_for_each_entry_safe_reverse(channel, next, &replay->channels, node)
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

static void heapify(struct replay *replay)
{
	for (size_t i = replay->nr_queued / 2; i--;)
		sift_down(replay, i);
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
	struct channel *channel, *next_channel;
	struct cursor *cursor, *next;
	int err = 0;
	u64 now;

	replay->nr_queued = 0;
	list_for_each_entry_safe_reverse(channel, next_channel, &replay->channels, node) {
		if (!channel->attached || channel->process)
			continue;
		channel__close(channel);
		if (!channel->heirs && !channel->members.sz)
			drop_channel(replay, channel);
	}
	list_for_each_entry(channel, &replay->channels, node)
		err = err ?: channel__refresh(channel, &replay->channels);
	list_for_each_entry(channel, &replay->channels, node)
		channel__begin_round(channel);

	now = ticks__read(&replay->ticks);
	list_for_each_entry(channel, &replay->channels, node) {
		channel->round_time = now;
		channel->latest = now + FUTURE_NS * ticks__per_ns(&replay->ticks);
		channel->at_hello.time = min(channel->at_hello.time, now);
		if (!channel->attached)
			err = err ?: enqueue(replay, &channel->at_hello);
		list_for_each_entry_safe(cursor, next, &channel->cursors, node) {
			if (!err && cursor__peek(cursor))
				err = enqueue(replay, cursor);
		}
	}
	heapify(replay);
	return err;
}

/* Remembers the number of the stack @id, which has the @depth return addresses at @ips. */
static noinline int learn_stack(struct replay *replay, const struct cursor *cursor, u64 id,
				const u64 *ips, unsigned int depth)
{
	struct channel *channel = cursor->channel;
	struct return_address frame = {};
	int stack = 0, shorter = -1;

	if (channel->recent[id % RECENT_STACKS].id == id ||
	    hashmap__find(&channel->stacks, id, NULL))
		return 0;
	frame.space = spaces__find(replay->spaces, channel->pid);
	frame.time = ticks__to_ns(&replay->ticks, cursor->now);
	for (; frame.depth < depth && stack > shorter; frame.depth++) {
		frame.ip = READ_ONCE(ips[frame.depth]);
		shorter = stack;
		stack = stack_table__extend(&replay->stacks, shorter, &frame, replay->out);
	}
	if (channel->stacks.sz == HEAP_MAX_STACKS) {
		hashmap__clear(&channel->stacks);
		wire__new_epoch(channel->wire);
	}
	return stack < 0 ? stack : hashmap__add(&channel->stacks, id, (long)stack);
}

static __always_inline u32 stack_number(struct channel *channel, u64 id)
{
	struct known_stack *recent = &channel->recent[id % RECENT_STACKS];

	if (unlikely(recent->id != id)) {
		if (!hashmap__find(&channel->stacks, id, &recent->number))
			return 0;
		recent->id = id;
	}
	return recent->number;
}

/* It leaves room in the tree for the end of any block. */
static __always_inline u64 word__addr(u64 word)
{
	return word >> WIRE_KIND_BITS & GENMASK_ULL(BLOCK_ADDR_BITS - 2, 0) & -BLOCK_ALIGN;
}

/* One of the rarer events. Returns its length, 0 if it is none, or an error. */
static noinline int run_event(struct replay *replay, struct cursor *cursor, const u64 *words,
			      u64 first, u32 nr_words)
{
	struct heap_event event = { .kind = word__kind(first), .time = cursor->now };
	u32 length = wire_kind__words(event.kind);
	u64 second;

	if (event.kind < WIRE_STACK || event.kind >= NR_WIRE_KINDS || length > nr_words)
		return 0;
	second = READ_ONCE(words[1]);
	if (event.kind == WIRE_STACK) {
		if (second > WIRE_MAX_DEPTH || length + second > nr_words)
			return 0;
		return learn_stack(replay, cursor, first >> WIRE_KIND_BITS, words + 2, second) ?:
		       (int)(length + second);
	}
	event.addr = word__addr(first);
	event.size = second & WIRE_MAX_SIZE;
	event.stack = words[2] ? stack_number(cursor->channel, words[2]) : 0;
	event.tid = length > 3 ? words[3] ?: cursor->channel->pid : 0;
	return live_heap__apply(&cursor->channel->process->heap, &event) ?: (int)length;
}

/* A program that frees at random would have us wait for memory longer than it does itself. */
static void prefetch_freed(struct cursor *cursor, struct block_tree *tree)
{
	const u64 *words = cursor__words(cursor);

	/* Any other word that looks like a free does no harm. */
	for (u32 at = cursor->prefetched; at < cursor->end; at++) {
		if (word__kind(words[at]) == WIRE_LATE_FREE)
			block_tree__prefetch(tree, word__addr(words[at]));
	}
	cursor->prefetched = cursor->end;
}

/* Applies the events of @cursor while they are no later than @until. */
static int run_cursor(struct replay *replay, struct cursor *cursor, u64 until)
{
	struct channel *channel = cursor->channel;
	struct live_heap *heap = &channel->process->heap;
	const u64 *words = cursor__words(cursor);
	u32 at = cursor->at, end = cursor->end, after;
	int err = 0;

	/* The tree of a small heap is in the cache. */
	if (replay->stacks.live > SZ_1M)
		prefetch_freed(cursor, &heap->tree);
	while (at < end && !err) {
		u64 word = READ_ONCE(words[at]), second, time;
		enum wire_kind kind = word__kind(word);

		if (kind == WIRE_TIME) {
			if (word >> WIRE_KIND_BITS > min(until, channel->latest))
				break;
			cursor->before = cursor->now;
			cursor->now = word >> WIRE_KIND_BITS;
			at++;
		} else if (kind == WIRE_SMALL_ALLOC && at + 1 < end) {
			second = READ_ONCE(words[at + 1]);
			err = live_heap__alloc(heap, word__addr(word), (u16)second,
					       stack_number(channel, second >> WIRE_SMALL_BITS),
					       cursor->now);
			at += 2;
		} else if (kind == WIRE_RESIZE && at + 2 < end) {
			second = READ_ONCE(words[at + 1]);
			err = live_heap__resize(heap, word__addr(words[at + 2]), cursor->before,
						&(struct heap_event){
				.time = cursor->now,
				.addr = word__addr(word),
				.size = (u16)second,
				.stack = stack_number(channel, second >> WIRE_SMALL_BITS),
			});
			at += 3;
		} else if (kind == WIRE_LATE_FREE) {
			time = cursor__late_time(cursor, words, at, &after);
			if (time > until)
				break;
			/* A lifetime that ends here is never exact. */
			for (; at < after && !err; at++)
				err = live_heap__free(heap, word__addr(words[at]), cursor->now,
						      time + (time == cursor->now));
			cursor->due = 0;
		} else if (kind == WIRE_FREE) {
			err = live_heap__free(heap, word__addr(word), cursor->now, cursor->now);
			at++;
		} else {
			err = run_event(replay, cursor, words + at, word, end - at);
			channel->damaged = !err;
			if (err <= 0)
				break;
			at += err;
			err = 0;
		}
	}
	cursor->at = at;
	return err;
}

/* Events cost their writer little, and can take all the memory that we have. */
static void give_up(struct channel *channel)
{
	channel->damaged = true;
	channel->obstacle = HEAP_NO_ROOM;
	live_heap__clear(&channel->process->heap);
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
			if (run_cursor(replay, cursor, until))
				give_up(channel);
			has_more = cursor__peek(cursor);
		}
		if (!has_more)
			queue[0] = queue[--replay->nr_queued];
		if (replay->nr_queued)
			sift_down(replay, 0);
	}
	return err;
}

int replay__finish_process(struct replay *replay, u32 pid, u64 time)
{
	struct heap_process *process = heap_processes__find(&replay->processes, pid);
	struct cursor *cursor;

	if (!process || !process->channel)
		return 0;
	process->channel->round_time = time;
	list_for_each_entry(cursor, &process->channel->cursors, node) {
		if (cursor->due > time) {
			cursor->due = time;
			cursor->time = min(cursor->time, time);
		}
	}
	heapify(replay);
	return replay__until(replay, time);
}
