// SPDX-License-Identifier: GPL-2.0
/*
 * Replays the events of one process. Some may be missing: they were dropped, or the
 * program went around the hooks. So a free() may find no block, and a new block may
 * lie on an old one, which then must have been freed.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/util.h"
#include "memloc/heap/live_heap.h"
#include "memloc/heap/stack_table.h"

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

static __always_inline struct live_block *recent_slot(struct live_heap *heap, u64 addr)
{
	return &heap->recent[wire__hash(addr, RECENT_BITS)];
}

static __always_inline void add_live(struct live_heap *heap, const struct live_block *block,
				     s64 bytes)
{
	if (block->born >= heap->forked_at)
		stack_table__add_live(heap->stacks, block->stack, bytes);
}

static __always_inline void count_free(struct live_heap *heap, const struct live_block *block,
				       u64 time)
{
	if (block->born < heap->forked_at)
		return;
	stack_table__add_live(heap->stacks, block->stack, -(s64)block->size);
	stack_table__count_lifetime(heap->stacks, block->stack, time - block->born);
}

static void forget(void *heap, const struct live_block *block)
{
	add_live(heap, block, -(s64)block->size);
}

/* Puts the part of @block from @start to @end into the tree, if there is such a part. */
static int keep_part(struct live_heap *heap, struct live_block block, u64 start, u64 end)
{
	if (start >= end)
		return 0;
	block.start = start;
	block.size = end - start;
	add_live(heap, &block, block.size);
	return block_tree__add(&heap->tree, &block);
}

static int keep_other_parts(struct live_heap *heap, const struct live_block *block, u64 start,
			    u64 end)
{
	forget(heap, block);
	return keep_part(heap, *block, block->start, start) ?:
	       keep_part(heap, *block, end, live_block__end(block));
}

/* Removes what the tree has from @start to @end. Mappings keep their other parts. */
static int cut(struct live_heap *heap, u64 start, u64 end, u64 time)
{
	const struct live_block *last;
	int err = 0;

	while (!err && (last = block_tree__last_until(&heap->tree, end - 1)) &&
	       (last->start >= start || live_block__end(last) > start)) {
		struct live_block block;

		if (block_tree__remove(&heap->tree, last->start, &block) < 0)
			return -ENOMEM;
		if (!block.is_mapping || (block.start >= start && live_block__end(&block) <= end))
			count_free(heap, &block, time);
		else
			err = keep_other_parts(heap, &block, start, end);
	}
	return err;
}

static int add_to_tree(struct live_heap *heap, const struct live_block *block)
{
	u64 end = block->start + (block->size ?: 1);
	const struct live_block *last = block_tree__last_until(&heap->tree, end - 1);

	if (!last || (last->start < block->start && live_block__end(last) <= block->start))
		return block_tree__add(&heap->tree, block);

	/* Of two blocks in one place, the later one is real. */
	if (last->born > block->born) {
		forget(heap, block);
		return 0;
	}
	return cut(heap, block->start, end, block->born) ?: block_tree__add(&heap->tree, block);
}

static __always_inline int place(struct live_heap *heap, const struct live_block *block)
{
	struct live_block *recent = recent_slot(heap, block->start);
	int err = 0;

	if (block->is_mapping)
		return add_to_tree(heap, block);
	if (recent->start == block->start)
		forget(heap, recent);
	else if (recent->start)
		err = add_to_tree(heap, recent);
	*recent = *block;
	return err;
}

static __always_inline int allocate(struct live_heap *heap, const struct heap_event *event,
				    bool is_mapping)
{
	const struct live_block block = {
		.start = event->addr,
		.size = event->size,
		.stack = event->stack,
		.born = max(event->time, heap->forked_at),
		.is_mapping = is_mapping,
	};
	int err = place(heap, &block);

	stack_table__count_block(heap->stacks, block.stack, block.size);
	return err;
}

/* Returns 1, 0 if no block starts at @addr, or an error. */
static __always_inline int take_out(struct live_heap *heap, u64 addr, struct live_block *block)
{
	struct live_block *recent = recent_slot(heap, addr);

	if (recent->start != addr)
		return block_tree__remove(&heap->tree, addr, block);
	*block = *recent;
	recent->start = 0;
	return 1;
}

/* Takes the part of a mapping out that mremap() is about to move. It has not ended yet. */
static int take_out_mapped(struct live_heap *heap, const struct heap_event *event,
			   struct open_call *call)
{
	const struct live_block *found = block_tree__last_until(&heap->tree, event->addr);
	struct live_block block;

	if (!found || !found->is_mapping || live_block__end(found) <= event->addr || !event->size)
		return 0;
	if (block_tree__remove(&heap->tree, found->start, &block) < 0)
		return -ENOMEM;
	call->old = block;
	call->old.start = event->addr;
	call->old.size = min(event->size, live_block__end(&block) - event->addr);
	call->old_end = event->addr + event->size;
	call->is_whole = call->old.size == block.size;
	return keep_other_parts(heap, &block, event->addr, call->old_end);
}

/* Makes @part one with what is left of its mapping at @addr, which lies next to it. */
static int rejoin(struct live_heap *heap, struct live_block *part, u64 addr)
{
	const struct live_block *found = block_tree__last_until(&heap->tree, addr);
	struct live_block rest;

	if (!found || live_block__end(found) <= addr || !found->is_mapping ||
	    found->born != part->born || found->stack != part->stack)
		return 0;
	if (block_tree__remove(&heap->tree, found->start, &rest) < 0)
		return -ENOMEM;
	part->start = min_t(u64, part->start, rest.start);
	part->size += rest.size;
	return 0;
}

/* The call has failed, so all is as it was before. */
static int put_back(struct live_heap *heap, struct open_call *call)
{
	struct live_block *old = &call->old;
	int err = 0;

	add_live(heap, old, old->size);
	if (call->is_remap)
		err = rejoin(heap, old, old->start - 1) ?: rejoin(heap, old, live_block__end(old));
	return err ?: place(heap, old);
}

/* The further blocks that an mremap() has moved. Newer ones there are another thread's. */
static int cut_rest_of_range(struct live_heap *heap, const struct open_call *call)
{
	u64 start = live_block__end(&call->old), end = call->old_end;
	const struct live_block *last;
	int err = 0;

	while (!err && start < end && (last = block_tree__last_until(&heap->tree, end - 1)) &&
	       last->start >= start) {
		u64 from = last->start;

		if (last->born < call->since)
			err = cut(heap, from, end, call->since);
		end = from;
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
	int found;

	if (!call) {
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

	found = event->addr ? take_out(heap, event->addr, &call->old) : 0;
	if (found > 0)
		forget(heap, &call->old);
	return min(found, 0);
}

static int leave(struct live_heap *heap, const struct heap_event *event)
{
	struct open_call *open = find_call(heap, event->tid), call = {};

	if (open) {
		call = *open;
		*open = heap->calls[--heap->nr_calls];
	}

	if (event->kind == WIRE_FAIL)
		return call.old.start ? put_back(heap, &call) : 0;
	if (cut_rest_of_range(heap, &call))
		return -ENOMEM;
	if (call.old.start && call.is_whole && call.old.born >= heap->forked_at)
		stack_table__count_lifetime(heap->stacks, call.old.stack,
					    event->time - call.old.born);
	if (!event->addr)
		return 0;
	/* A mapping that was no block, such as a file's, does not become one by moving. */
	if (call.is_remap && !call.old.start)
		return cut(heap, event->addr, event->addr + event->size, event->time);
	return allocate(heap, event, call.is_remap);
}

int live_heap__apply(struct live_heap *heap, const struct heap_event *event)
{
	struct live_block block;
	int found;

	if (event->kind == WIRE_ALLOC)
		return allocate(heap, event, /*is_mapping=*/false);
	if (event->kind == WIRE_FREE) {
		found = take_out(heap, event->addr, &block);
		if (found > 0)
			count_free(heap, &block, event->time);
		return min(found, 0);
	}

	if (event->kind == WIRE_MAP || event->kind == WIRE_RESERVE) {
		heap->stacks->totals[event->stack].reserved = event->kind == WIRE_RESERVE;
		return allocate(heap, event, /*is_mapping=*/true);
	}
	if (event->kind == WIRE_UNMAP)
		return cut(heap, event->addr, event->addr + event->size, event->time);
	if (event->kind == WIRE_ENTER || event->kind == WIRE_ENTER_REMAP)
		return enter(heap, event);
	return leave(heap, event);
}

const struct live_block *live_heap__find(const struct live_heap *heap, u64 addr)
{
	const struct live_block *found = block_tree__last_until(&heap->tree, addr);

	if (found && addr >= live_block__end(found))
		found = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(heap->recent); i++) {
		const struct live_block *block = &heap->recent[i];

		if (addr - block->start < block->size && block->start &&
		    (!found || block->born > found->born))
			found = block;
	}
	return found;
}

u64 live_heap__in_call_since(const struct live_heap *heap, u32 tid)
{
	const struct open_call *call = find_call(heap, tid);

	return call ? call->since : 0;
}

void live_heap__fork(struct live_heap *child, const struct live_heap *parent, u64 time)
{
	child->forked_at = time;
	child->tree = block_tree__copy(&parent->tree);
	memcpy(child->recent, parent->recent, sizeof(child->recent));
}

void live_heap__clear(struct live_heap *heap)
{
	for (size_t i = 0; i < ARRAY_SIZE(heap->recent); i++) {
		if (heap->recent[i].start)
			forget(heap, &heap->recent[i]);
	}
	block_tree__each_since(&heap->tree, heap->forked_at, forget, heap);
	block_tree__clear(&heap->tree);
	free(heap->calls);
	*heap = (struct live_heap){ .stacks = heap->stacks };
}
