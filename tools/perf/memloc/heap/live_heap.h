/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LIVE_HEAP_H
#define __PERF_MEMLOC_LIVE_HEAP_H

#include "memloc/heap/block_tree.h"
#include "memloc/heap/wire.h"

#define RECENT_BITS	8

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
 * struct live_heap - The blocks of one process, as of the last event. Zero it, and set @stacks.
 * @stacks: Where the totals are counted.
 * @forked_at: Blocks from before this time were inherited, and count for the parent alone.
 * @tree: The blocks that are not in @recent.
 * @calls: The slow calls that threads are in.
 * @nr_calls: The length of @calls.
 * @allocated_calls: Its room.
 * @recent: A direct-mapped cache of the latest blocks, by a hash of their address. Most are
 *	freed before they are evicted to the tree. A start of 0 marks a free slot.
 */
struct live_heap {
	struct stack_table	*stacks;
	u64			forked_at;
	struct block_tree	tree;
	struct open_call	*calls;
	size_t			nr_calls, allocated_calls;
	struct live_block	recent[1 << RECENT_BITS];
};

/* Gives @child, which is empty, the blocks of @parent. All of them were born before @time. */
void live_heap__fork(struct live_heap *child, const struct live_heap *parent, u64 time);

/* The process has ended or called exec. Afterwards @heap is empty. */
void live_heap__clear(struct live_heap *heap);

/* Returns 0 or -ENOMEM. */
int live_heap__apply(struct live_heap *heap, const struct heap_event *event);

/* The block that holds @addr, or NULL. It is valid until the next change. */
const struct live_block *live_heap__find(const struct live_heap *heap, u64 addr);

/* When the slow call began that thread @tid is in, or 0. */
u64 live_heap__in_call_since(const struct live_heap *heap, u32 tid);

#endif /* __PERF_MEMLOC_LIVE_HEAP_H */
