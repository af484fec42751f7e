/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_EVENTS_H
#define __PERF_MEMLOC_PRELOAD_EVENTS_H

/*
 * The quick ways to write a busy thread's events are here, to become part of the hooks.
 * They call nothing unless they give up, and so have few registers to save.
 */

#include "memloc/heap/preload/stack.h"
#include "memloc/heap/preload/writer.h"

/* A time and a resize, and the time that ends the chunk. */
#define QUICK_WORDS	5
/* Sizes that differ only below this are as good as the same to an allocator. */
#define SAME_SIZE	16

/* Any event, by the way that always works. Only those that bring a new block need a @caller. */
void events__add(enum wire_kind kind, const void *addr, u64 size, const struct caller *caller);

/* What the two below do when they give up. @writer is what they have taken, or NULL. */
void __events__free(struct writer *writer, u64 addr);
void __events__block(struct writer *writer, u64 old, u64 addr, u64 size,
		     const struct caller *caller);

static __always_inline bool writer__may_skip_clock(const struct writer *writer)
{
	return writer->round == READ_ONCE(program.wire->round) &&
	       writer->used <= WIRE_CHUNK_WORDS - QUICK_WORDS;
}

static __always_inline void writer__add_free(struct writer *writer, u64 addr)
{
	writer->freed |= addr == writer->last_addr ? FREED_LAST_BLOCK : FREED_ANY;
	*writer__words(writer) = addr << WIRE_KIND_BITS | WIRE_LATE_FREE;
	writer__commit(writer, 1);
	writer__release(writer);
}

/* Returns false if that takes the slow way. A stack in the cache is always the program's. */
static __always_inline bool writer__add_block(struct writer *writer, u64 old, u64 addr, u64 size,
					      const struct caller *caller)
{
	u64 block, *words;

	if (unlikely(!writer__may_skip_clock(writer) || size >= LARGE_BLOCK))
		return false;
	block = stacks__recall(caller, writer->seed);
	if (unlikely(!block))
		return false;
	block |= size;

	/*
	 * Another thread may have freed this memory at any time. Where a loop gets its own block
	 * back, a sample has the same answer in any iteration.
	 */
	if (old || process.is_threaded ||
	    (writer->freed && (writer->freed != FREED_LAST_BLOCK || addr != writer->last_addr ||
			       (block ^ writer->last_block) >= SAME_SIZE))) {
		if (unlikely(program.setup.clock != WIRE_CLOCK_TSC))
			return false;
		*writer__words(writer) = writer__time_event(writer, __builtin_ia32_rdtsc());
		writer->used++;
	}
	writer->freed = FREED_NOTHING;
	writer->last_addr = addr;
	writer->last_block = block;
	words = writer__words(writer);
	words[0] = addr << WIRE_KIND_BITS | (old ? WIRE_RESIZE : WIRE_SMALL_ALLOC);
	words[1] = block;
	if (old)
		words[2] = old << WIRE_KIND_BITS;
	writer__commit(writer, 2 + !!old);
	writer__release(writer);
	return true;
}

static __always_inline void events__free(const void *addr)
{
	struct writer *writer = writer__take_quickly(stack_pointer());

	if (likely(writer && writer__may_skip_clock(writer)))
		writer__add_free(writer, (u64)addr);
	else
		__events__free(writer, (u64)addr);
}

/* After the call, which may be an allocator's own. With an @old, @size is below LARGE_BLOCK. */
static __always_inline void events__block(const void *old, const void *addr, u64 size,
					  const struct caller *caller)
{
	struct writer *writer = writer__take_quickly((u64)caller);

	if (unlikely(!writer || !writer__add_block(writer, (u64)old, (u64)addr, size, caller)))
		__events__block(writer, (u64)old, (u64)addr, size, caller);
}

#endif /* __PERF_MEMLOC_PRELOAD_EVENTS_H */
