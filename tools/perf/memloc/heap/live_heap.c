// SPDX-License-Identifier: GPL-2.0
/*
 * Replays the events of one process. Some may be missing: they were dropped, or the
 * program went around the hooks. And a free may come late. So a free() may find no
 * block, and a new block may lie on an old one, which then must have been freed.
 *
 * A new block ends those that start in it. One that starts further down can stay
 * until its free comes, since a search finds the nearest start.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include "util/util.h"
#include "memloc/heap/live_heap.h"
#include "memloc/heap/stack_table.h"
#include "memloc/model/number_map.h"

#define OVERLAY_COUNT_BITS	12
#define OVERLAY_COUNT_MASK	((1 << OVERLAY_COUNT_BITS) - 1)
/* Past this many, they are the frees that will never come. */
#define MAX_OVERLAID		0x10000
/* The same for the returns of calls. */
#define MAX_OPEN_CALLS		1024

/**
 * struct open_call - A realloc(), mremap() or large calloc() that has not returned.
 * @tid: The thread that made it.
 * @since: When it began.
 * @is_remap: It is an mremap().
 * @is_whole: @old is all of its block, and not only the part that mremap() was given.
 * @old_end: The end of the range that mremap() was given, which may hold further blocks.
 * @old: The block that it was given, and gives back if it fails. Without one, the start is 0.
 */
struct open_call {
	u32			tid;
	u64			since;
	bool			is_remap, is_whole;
	u64			old_end;
	struct live_block	old;
};

static __always_inline bool is_own(const struct live_heap *heap, const struct block_info *block)
{
	return block->born >= heap->forked_at;
}

static __always_inline void add_live(struct live_heap *heap, const struct block_info *block,
				     s64 bytes)
{
	if (is_own(heap, block))
		stack_table__add_live(heap->stacks, block->stack, bytes);
}

static void forget(void *heap, const struct live_block *block)
{
	add_live(heap, &block->is, -(s64)block->is.size);
}

static __always_inline void count_free(struct live_heap *heap, struct block_info block,
				       u64 earliest, u64 time)
{
	if (!is_own(heap, &block))
		return;
	stack_table__add_live(heap->stacks, block.stack, -(s64)block.size);
	stack_table__count_lifetime(heap->stacks, block.stack, time - block.born, time - earliest);
}

/* Returns the birth that the new block takes over from @old, or @time. */
static u64 count_resize(struct live_heap *heap, const struct block_info *old, u64 time)
{
	if (!is_own(heap, old))
		return time;
	stack_table__count_resize(heap->stacks, old->stack);
	return old->born;
}

static int take_out(struct live_heap *heap, u64 start)
{
	return PTR_ERR_OR_ZERO(block_tree__remove(&heap->tree, start));
}

/* Has the free of @block ignored, so that it does not hit a successor. */
static int note_overlay(struct live_heap *heap, const struct live_block *block, u64 time)
{
	long old = 0;

	if (heap->overlaid.sz == MAX_OVERLAID)
		hashmap__clear(&heap->overlaid);
	hashmap__find(&heap->overlaid, block->start, &old);
	heap->last_overlay = time;
	return hashmap__set(&heap->overlaid, block->start,
			    time << OVERLAY_COUNT_BITS | ((old + 1) & OVERLAY_COUNT_MASK), NULL,
			    NULL);
}

static noinline bool take_overlay(struct live_heap *heap, u64 addr, u64 earliest)
{
	long overlay;

	/* An overlay from before the free has ended an earlier block. */
	if (!hashmap__find(&heap->overlaid, addr, &overlay) ||
	    (s64)((overlay & ~OVERLAY_COUNT_MASK) - (earliest << OVERLAY_COUNT_BITS)) <= 0)
		return false;
	hashmap__delete(&heap->overlaid, addr, NULL, NULL);
	if ((overlay & OVERLAY_COUNT_MASK) > 1)
		hashmap__add(&heap->overlaid, addr, overlay - 1);
	return true;
}

/* Ends the blocks that start from @start to @end. Mappings keep what they have beyond. */
static noinline int end_blocks(struct live_heap *heap, u64 start, u64 end, u64 time)
{
	struct live_block block;
	int err = 0;

	while (!err && block_tree__last(&heap->tree, start, end - 1, &block)) {
		u64 rest = round_up(end, BLOCK_ALIGN);
		struct block_info *slot;

		if (take_out(heap, block.start))
			return -ENOMEM;
		if (!block.is.is_mapping || live_block__end(&block) <= rest) {
			count_free(heap, block.is, block.is.is_mapping ? time : block.is.born,
				   time);
			err = block.is.is_mapping ? 0 : note_overlay(heap, &block, time);
			continue;
		}
		forget(heap, &block);
		block.is.size -= rest - block.start;
		/* A block that lies in the rest shows that the mapping is gone. */
		slot = block_tree__add(&heap->tree, rest, block.is.size);
		if (IS_ERR(slot))
			return -ENOMEM;
		if (slot) {
			*slot = block.is;
			add_live(heap, slot, slot->size);
		}
	}
	return err;
}

static __always_inline int place(struct live_heap *heap, u64 start, struct block_info block,
				 u64 time)
{
	struct block_info *slot = block_tree__add(&heap->tree, start, block.size);

	if (unlikely(!slot) && !end_blocks(heap, start, start + (block.size ?: 1), time))
		slot = block_tree__add(&heap->tree, start, block.size);
	if (IS_ERR_OR_NULL(slot))
		return -ENOMEM;
	*slot = block;
	return 0;
}

/* Puts the part of @block from @start to @end into the tree, if there is such a part. */
static int keep_part(struct live_heap *heap, struct block_info block, u64 start, u64 end, u64 time)
{
	start = round_up(start, BLOCK_ALIGN);
	if (start >= end)
		return 0;
	block.size = end - start;
	add_live(heap, &block, block.size);
	return place(heap, start, block, time);
}

/* Takes the part from @start to @end out of the mapping that holds @start, if one does. */
static int cut_mapping(struct live_heap *heap, u64 start, u64 end, u64 time,
		       struct live_block *block)
{
	if (!live_heap__find(heap, start, block) || !block->is.is_mapping)
		return 0;
	if (take_out(heap, block->start))
		return -ENOMEM;
	forget(heap, block);
	return keep_part(heap, block->is, block->start, start, time) ?:
	       keep_part(heap, block->is, end, live_block__end(block), time) ?: 1;
}

/* Removes what the tree has from @start to @end. Mappings keep their other parts. */
static int cut(struct live_heap *heap, u64 start, u64 end, u64 time)
{
	struct live_block block;

	if (start >= end)
		return 0;
	if (live_heap__find(heap, start, &block) && block.start < start &&
	    cut_mapping(heap, start, end, time, &block) < 0)
		return -ENOMEM;
	return end_blocks(heap, start, end, time);
}

/* The life of the new block has begun at @born, which is before @time if it is a resized one. */
static __always_inline int allocate(struct live_heap *heap, u64 addr, u64 size, u32 stack,
				    bool is_mapping, u64 born, u64 time)
{
	const struct block_info block = { size, stack, max(born, heap->forked_at), is_mapping };
	int err = (is_mapping ? cut(heap, addr, addr + size, time) : 0) ?:
		  place(heap, addr, block, time);

	stack_table__count_block(heap->stacks, stack, size);
	return err;
}

int live_heap__alloc(struct live_heap *heap, u64 addr, u64 size, u32 stack, u64 time)
{
	return allocate(heap, addr, size, stack, /*is_mapping=*/false, time, time);
}

/* As block_tree__remove(), for a block that was given up at some time since @earliest. */
static __always_inline const struct block_info *take_out_late(struct live_heap *heap, u64 addr,
							      u64 earliest)
{
	if (unlikely(earliest < heap->last_overlay) && take_overlay(heap, addr, earliest))
		return NULL;
	return block_tree__remove(&heap->tree, addr);
}

int live_heap__free(struct live_heap *heap, u64 addr, u64 earliest, u64 time)
{
	const struct block_info *block = take_out_late(heap, addr, earliest);

	if (IS_ERR_OR_NULL(block))
		return PTR_ERR(block);
	count_free(heap, *block, earliest, time);
	return 0;
}

int live_heap__resize(struct live_heap *heap, u64 old, u64 earliest, const struct heap_event *new)
{
	const struct block_info *block = take_out_late(heap, old, earliest);

	if (IS_ERR(block))
		return -ENOMEM;
	if (block)
		add_live(heap, block, -(s64)block->size);
	return allocate(heap, new->addr, new->size, new->stack, /*is_mapping=*/false,
			block ? count_resize(heap, block, new->time) : new->time, new->time);
}

/* Takes the part of a mapping out that mremap() is about to move. It has not ended yet. */
static int take_out_mapped(struct live_heap *heap, const struct heap_event *event,
			   struct open_call *call)
{
	u64 end = event->addr + event->size;
	struct live_block block;
	int found = event->size ? cut_mapping(heap, event->addr, end, event->time, &block) : 0;

	if (found <= 0)
		return found;
	call->old = block;
	call->old.start = event->addr;
	call->old.is.size = min(end, live_block__end(&block)) - event->addr;
	call->old_end = end;
	call->is_whole = call->old.is.size == block.is.size;
	return 0;
}

/* Makes @part one with what is left of its mapping at @addr, which lies next to it. */
static int rejoin(struct live_heap *heap, struct live_block *part, u64 addr)
{
	struct live_block rest;

	if (!live_heap__find(heap, addr, &rest) || !rest.is.is_mapping ||
	    rest.is.born != part->is.born || rest.is.stack != part->is.stack)
		return 0;
	if (take_out(heap, rest.start))
		return -ENOMEM;
	part->start = min(part->start, rest.start);
	part->is.size += rest.is.size;
	return 0;
}

/* The call has failed, so all is as it was before. */
static int put_back(struct live_heap *heap, struct open_call *call, u64 time)
{
	struct live_block *old = &call->old;
	int err = 0;

	add_live(heap, &old->is, old->is.size);
	if (call->is_remap)
		err = rejoin(heap, old, old->start - 1) ?: rejoin(heap, old, live_block__end(old));
	return err ?: place(heap, old->start, old->is, time);
}

/* The further blocks that an mremap() has moved. Newer ones there are another thread's. */
static int cut_rest_of_range(struct live_heap *heap, const struct open_call *call)
{
	u64 start = live_block__end(&call->old), end = call->old_end;
	struct live_block last;
	int err = 0;

	while (!err && start < end && block_tree__last(&heap->tree, start, end - 1, &last)) {
		if (last.is.born < call->since)
			err = cut(heap, last.start, end, call->since);
		end = last.start;
	}
	return err;
}

static struct open_call *find_call(const struct live_heap *heap, u32 tid)
{
	for (size_t i = 0; i < heap->nr_calls; i++) {
		if (heap->calls[i].tid == tid)
			return &heap->calls[i];
	}
	return NULL;
}

static int enter(struct live_heap *heap, const struct heap_event *event)
{
	struct open_call *call = find_call(heap, event->tid);
	const struct block_info *old;

	if (!call) {
		heap->nr_calls %= MAX_OPEN_CALLS;
		if (realloc_array_as_needed(heap->calls, heap->allocated_calls, heap->nr_calls,
					    NULL))
			return -ENOMEM;
		call = &heap->calls[heap->nr_calls++];
	}
	*call = (struct open_call){
		.tid = event->tid,
		.since = event->time,
		.is_remap = event->kind == WIRE_ENTER_REMAP,
		.is_whole = true,
	};
	if (call->is_remap)
		return take_out_mapped(heap, event, call);

	old = event->addr ? block_tree__remove(&heap->tree, event->addr) : NULL;
	if (IS_ERR_OR_NULL(old))
		return PTR_ERR(old);
	call->old = (struct live_block){ event->addr, *old };
	forget(heap, &call->old);
	return 0;
}

static int leave(struct live_heap *heap, const struct heap_event *event)
{
	struct open_call *open = find_call(heap, event->tid), call = {};
	u64 born = event->time;

	if (open) {
		call = *open;
		*open = heap->calls[--heap->nr_calls];
	}

	if (event->kind == WIRE_FAIL)
		return call.old.start ? put_back(heap, &call, event->time) : 0;
	if (cut_rest_of_range(heap, &call))
		return -ENOMEM;
	if (call.old.start && call.is_whole && event->addr)
		born = count_resize(heap, &call.old.is, event->time);
	else if (call.old.start && call.is_whole && is_own(heap, &call.old.is))
		stack_table__count_lifetime(heap->stacks, call.old.is.stack,
					    event->time - call.old.is.born, 0);
	if (!event->addr)
		return 0;
	/* A mapping that was no block, such as a file's, does not become one by moving. */
	if (call.is_remap && !call.old.start)
		return cut(heap, event->addr, event->addr + event->size, event->time);
	return allocate(heap, event->addr, event->size, event->stack, call.is_remap, born,
			event->time);
}

int live_heap__apply(struct live_heap *heap, const struct heap_event *event)
{
	if (event->kind == WIRE_ALLOC)
		return live_heap__alloc(heap, event->addr, event->size, event->stack, event->time);
	if (event->kind == WIRE_MAP || event->kind == WIRE_RESERVE) {
		heap->stacks->totals[event->stack].reserved = event->kind == WIRE_RESERVE;
		return allocate(heap, event->addr, event->size, event->stack, /*is_mapping=*/true,
				event->time, event->time);
	}
	if (event->kind == WIRE_UNMAP)
		return cut(heap, event->addr, event->addr + event->size, event->time);
	if (event->kind == WIRE_ENTER || event->kind == WIRE_ENTER_REMAP)
		return enter(heap, event);
	return leave(heap, event);
}

bool live_heap__find(struct live_heap *heap, u64 addr, struct live_block *block)
{
	return block_tree__last(&heap->tree, 0, addr, block) && addr < live_block__end(block);
}

u64 live_heap__in_call_since(const struct live_heap *heap, u32 tid)
{
	const struct open_call *call = find_call(heap, tid);

	return call ? call->since : 0;
}

void live_heap__init(struct live_heap *heap, struct stack_table *stacks)
{
	memset(heap, 0, sizeof(*heap));
	heap->stacks = stacks;
	number_map__init(&heap->overlaid);
}

void live_heap__fork(struct live_heap *child, struct live_heap *parent, u64 time)
{
	child->forked_at = time;
	block_tree__copy(&child->tree, &parent->tree);
}

void live_heap__clear(struct live_heap *heap)
{
	block_tree__each_new(&heap->tree, forget, heap);
	block_tree__clear(&heap->tree);
	hashmap__clear(&heap->overlaid);
	free(heap->calls);
	live_heap__init(heap, heap->stacks);
}
