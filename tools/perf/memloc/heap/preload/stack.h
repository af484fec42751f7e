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
#define FOUR_TIMES(place)	((place) * 0x0001000100010001ULL)
#define NR_HINTS	0x4000

/**
 * struct cached_stack - A stack that has been walked, and a way to know it again.
 * @check: The hash of the words at @places, exclusive-or @id. An entry that two threads
 *	have written at once therefore matches no stack.
 * @id: The hash of its return addresses.
 * @nr_quads: The length of @quads.
 * @quads: @places, four at a time. The last is filled up with the first address's place.
 * @places: Where the walk found what it went by, in words from the struct caller.
 */
struct cached_stack {
	u64		check, id, nr_quads;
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
void stacks__walk(struct walk *walk, const struct caller *caller, struct writer *writer, u64 epoch,
		  u64 size, u64 *ips);
void stacks__remember(const struct walk *walk);

static __always_inline u64 rotate(u64 word, int bits)
{
	return word << bits | word >> (64 - bits);
}

/*
 * Hashes the words at the places of @stack, of which @nr_words can be read. With the stack
 * pointer in the hash, a thread finds only what it has itself sent before.
 */
static __always_inline u64 cached_stack__hash(const struct cached_stack *stack,
					      const struct caller *caller, u64 nr_words, u64 epoch)
{
	const u64 limits =
		FOUR_TIMES(MAX_PLACE + (nr_words <= MAX_PLACE ? nr_words : MAX_PLACE + 1));
	const u64 signs = FOUR_TIMES(MAX_PLACE + 1), *words = (const u64 *)caller;
	u64 hash = (epoch + ((u64)caller << 16)) * 0x9e3779b97f4a7c15ULL + caller->ip;

	for (u64 i = READ_ONCE(stack->nr_quads); i; i--) {
		u64 quad = READ_ONCE(stack->quads[i - 1]);

		/* Four comparisons in one subtraction. */
		if (unlikely(~(limits - quad) & signs))
			break;
		hash = rotate(hash, 23) + (words[(u16)quad] + rotate(words[(u32)quad >> 16], 13) +
					   rotate(words[(u16)(quad >> 32)], 31) +
					   rotate(words[quad >> 48], 47));
	}
	return hash;
}

/* The first return address is often a wrapper's, so the second helps to choose the set. */
static __always_inline struct cached_stack *stacks__set(const struct caller *caller, u64 nr_words)
{
	u64 place = second_places[caller->ip % NR_HINTS];
	u64 second = ((const u64 *)caller)[place < nr_words ? place : 1];

	return stack_cache[wire__hash((u64)caller + caller->ip + second * 4, STACK_SET_BITS)];
}

/*
 * Returns the id of a stack that has been seen at this stack pointer, or 0. In a walk, each
 * load waits for the one before. Here they are independent, and take less than a cycle each.
 * That reads at other stacks' places, which is safe only in the thread's own stack.
 */
static __always_inline u64 stacks__recall(const struct caller *caller, u64 epoch)
{
	u64 end = process__stack_end((u64)caller), nr_words = (end - (u64)caller) / 8;
	const struct cached_stack *stack;

	if (unlikely(!end))
		return 0;
	stack = stacks__set(caller, nr_words);
	for (int way = 0; way < STACK_WAYS; way++, stack++) {
		u64 id = READ_ONCE(stack->id);

		if (likely((cached_stack__hash(stack, caller, nr_words, epoch) ^ id) ==
			   stack->check))
			return id;
	}
	return 0;
}

#endif /* __PERF_MEMLOC_PRELOAD_STACK_H */
