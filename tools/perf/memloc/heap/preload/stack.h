/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_STACK_H
#define __PERF_MEMLOC_PRELOAD_STACK_H

#include "memloc/heap/preload/process.h"

/* From this size on, a block always gets its whole stack. */
#define LARGE_BLOCK	(WIRE_SMALL_MASK + 1)
#define STACK_SET_BITS	9
#define STACK_WAYS	4
#define MAX_PLACES	52
#define MAX_PLACE	0x7fff
#define FOUR_TIMES	0x0001000100010001ULL
#define NR_HINTS	0x4000

/**
 * struct cached_stack - A stack that has been walked, and a way to know it again.
 * @check: The hash of the words at @places, exclusive-or @id. An entry that two threads
 *	have written at once therefore matches no stack.
 * @id: The hash of its return addresses, with room below it for the size of a small block.
 * @last_quad: The index of the last of @quads.
 * @quads: @places, four at a time. The last is filled up with the first address's place.
 * @places: Where the walk found what it went by, in words from the struct caller.
 */
struct cached_stack {
	u64		check, id, last_quad;
	union {
		u64	quads[MAX_PLACES / 4];
		u16	places[MAX_PLACES];
	};
};

/**
 * struct walk - What stacks__walk() has found.
 * @stack: The stack.
 * @nr_places: How many places it has so far.
 * @depth: How many return addresses it has.
 * @set: Where it belongs in the cache, or NULL if it has to be walked again.
 * @time: Serves as a random number.
 */
struct walk {
	struct cached_stack	stack;
	unsigned int		nr_places, depth;
	struct cached_stack	*set;
	u64			time;
};

extern struct cached_stack stack_cache[1 << STACK_SET_BITS][STACK_WAYS] HIDDEN;
/* By the low bits of a first return address, the place where the second was last found. */
extern u8 second_places[NR_HINTS] HIDDEN;

/* Stores up to WIRE_MAX_DEPTH return addresses in @ips, the innermost first. */
void stacks__walk(struct walk *walk, const struct caller *caller, struct writer *writer, u64 size,
		  u64 *ips);
void stacks__remember(const struct walk *walk);

static __always_inline u64 rotate(u64 word, int bits)
{
	return word << bits | word >> (64 - bits);
}

/*
 * A hash that chooses the set. With the stack pointer in it, a thread finds only what it has
 * itself sent before. The first return address is often a wrapper's, so it has the second too.
 */
static __always_inline u64 stacks__key(const struct caller *caller, u64 nr_words)
{
	u64 place = second_places[caller->ip % NR_HINTS];
	u64 second = likely(place < nr_words) ? ((const u64 *)caller)[place] : 0;

	return wire__hash(((u64)caller << 16) + caller->ip + second * 8, 64);
}

static __always_inline struct cached_stack *stacks__set(u64 key)
{
	return stack_cache[key >> (64 - STACK_SET_BITS)];
}

/* Added to four places, this sets the top bit of each one that is not below @nr_words. */
static __always_inline u64 stacks__limits(u64 nr_words)
{
	return nr_words <= MAX_PLACE ? (MAX_PLACE + 1 - nr_words) * FOUR_TIMES : 0;
}

/* Adds the words at the places of @stack to @hash, in two chains that run side by side. */
static __always_inline u64 cached_stack__hash(const struct cached_stack *stack,
					      const struct caller *caller, u64 limits, u64 hash)
{
	const u64 *words = (const u64 *)caller;
	s64 i = READ_ONCE(stack->last_quad);
	u64 other = 0;

	do {
		u64 quad = READ_ONCE(stack->quads[i]);

		if (unlikely((quad + limits) & (MAX_PLACE + 1) * FOUR_TIMES))
			break;
		hash = rotate(hash + words[(u16)quad], 13);
		other = rotate(other + words[(u32)quad >> 16], 11);
		quad >>= 32;
		hash = rotate(hash + words[(u16)quad], 13);
		other = rotate(other + words[quad >> 16], 11);
	} while (--i >= 0);
	return hash + other;
}

/*
 * Returns the id of a stack that has been seen at this stack pointer, or 0. In a walk, each
 * load waits for the one before. Here they are independent, and take about a cycle each.
 * That reads at other stacks' places, which is safe only in the thread's own stack.
 */
static __always_inline u64 stacks__recall(const struct caller *caller, u64 seed)
{
	u64 nr_words = process__stack_depth((u64)caller) / 8, key, limits;
	const struct cached_stack *stack;

	if (unlikely(!nr_words))
		return 0;
	key = stacks__key(caller, nr_words);
	stack = stacks__set(key);
	limits = stacks__limits(nr_words);
	do {
		u64 id = cached_stack__hash(stack, caller, limits, key + seed) ^ stack->check;

		if (likely(id == READ_ONCE(stack->id)))
			return id;
		stack++;
	} while ((u64)stack % sizeof(stack_cache[0]));
	return 0;
}

#endif /* __PERF_MEMLOC_PRELOAD_STACK_H */
