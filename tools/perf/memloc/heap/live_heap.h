/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LIVE_HEAP_H
#define __PERF_MEMLOC_LIVE_HEAP_H

#include "util/hashmap.h"
#include "memloc/heap/block_tree.h"
#include "memloc/heap/wire.h"

struct open_call;
struct stack_table;

/**
 * struct heap_event - An event of the library, decoded and checked.
 * @kind: What happened.
 * @time: When, in ticks.
 * @addr: The block's address.
 * @size: Its size.
 * @stack: The number of the call stack that allocated it.
 * @tid: The thread, for the events that begin and end a call.
 */
struct heap_event {
	enum wire_kind	kind;
	u64		time, addr, size;
	u32		stack, tid;
};

/**
 * struct live_heap - The blocks of one process, as of the last event.
 * @stacks: Where the totals are counted.
 * @forked_at: Blocks from before this time were inherited, and count for the parent alone.
 * @tree: The blocks.
 * @calls: The slow calls that threads are in.
 * @nr_calls: The length of @calls.
 * @allocated_calls: Its room.
 * @overlaid: By address, the blocks that a new one has ended before their late free came:
 *	when that last happened, and below that how many.
 * @last_overlay: The latest of those times.
 */
struct live_heap {
	struct stack_table	*stacks;
	u64			forked_at;
	struct block_tree	tree;
	struct open_call	*calls;
	size_t			nr_calls, allocated_calls;
	struct hashmap		overlaid;
	u64			last_overlay;
};

void live_heap__init(struct live_heap *heap, struct stack_table *stacks);

/* Gives @child, which is empty, the blocks of @parent. All of them were born before @time. */
void live_heap__fork(struct live_heap *child, struct live_heap *parent, u64 time);

/* The process has ended or called exec. Afterwards @heap is empty. */
void live_heap__clear(struct live_heap *heap);

/* These return 0 or -ENOMEM. A free happened between @earliest and @time. */
int live_heap__alloc(struct live_heap *heap, u64 addr, u64 size, u32 stack, u64 time);
int live_heap__free(struct live_heap *heap, u64 addr, u64 earliest, u64 time);
int live_heap__resize(struct live_heap *heap, u64 old, u64 earliest, const struct heap_event *new);
/* Any other kind. */
int live_heap__apply(struct live_heap *heap, const struct heap_event *event);

/* Finds the block that holds @addr. */
bool live_heap__find(struct live_heap *heap, u64 addr, struct live_block *block);

/* When the slow call began that thread @tid is in, or 0. */
u64 live_heap__in_call_since(const struct live_heap *heap, u32 tid);

#endif /* __PERF_MEMLOC_LIVE_HEAP_H */
