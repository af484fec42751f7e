// SPDX-License-Identifier: GPL-2.0
/*
 * Walks the call stack of an allocation, in about a dozen cycles a frame.
 *
 * A stack that allocates often is cut short, after four functions that are neither
 * small nor a system library's. That passes any number of wrappers, and keeps both
 * the cost and the number of stacks within bounds. Its first few allocations get the
 * whole stack, and so do all large ones. A function that calls itself counts once.
 */
#include <errno.h>
#include <linux/sizes.h>
#include "memloc/heap/preload/rules.h"
#include "memloc/heap/preload/stack.h"

/* No frame is believed to be larger. */
#define MAX_FRAME_SIZE	SZ_1M
#define MAX_FRAMES	256
#define ENOUGH_WEIGHT	(4 * FULL_WEIGHT)
#define SEEN_BITS	14
#define FIRST_FEW	16
#define MAX_FIRST_FEW	4096
#define OFTEN		(FIRST_FEW + 8)
/* Past the first few, one allocation in this many is counted. */
#define COUNTED_EVERY	31

/**
 * struct history - How often short stacks have come. Threads may miss each other's counts.
 * @seen: By a hash of the stack. It stops at OFTEN.
 * @first_few: How many walks went on because the stack was new.
 */
static struct history {
	u8	seen[1 << SEEN_BITS];
	u32	first_few;
} history;

struct cached_stack stack_cache[1 << STACK_SET_BITS][STACK_WAYS] __aligned(PAGE_BYTES);
u8 second_places[NR_HINTS];

/* The kernel reads the signal mask first, and only then refuses the operation. */
static bool is_readable(u64 addr)
{
	return process__may_call(/*waits=*/true) &&
	       sys(rt_sigprocmask, -1, addr, 0, sizeof(u64)) == -EINVAL;
}

static noinline bool readable__extend_to(struct bounds *readable, u64 end)
{
	if (end - readable->end > MAX_FRAME_SIZE)
		return false;
	while (readable->end < end && is_readable(readable->end))
		readable->end += PAGE_BYTES;
	return readable->end >= end;
}

/* The stack may be damaged, or end without saying so. Nothing is read on trust. */
static __always_inline bool can_read(struct bounds *readable, u64 sp, u64 start, u64 end)
{
	return start >= sp && start < end &&
	       (likely(end <= readable->end) || readable__extend_to(readable, end));
}

/**
 * struct unwinder - A walk in progress.
 * @ip: The return address into the present function.
 * @sp: That function's stack pointer.
 * @bp: Its frame pointer.
 * @bp_from: Where @bp was read.
 * @readable: The part of the stack that can be read.
 */
struct unwinder {
	u64		ip, sp, bp, bp_from;
	struct bounds	readable;
};

/* For a function that realigns its stack: moves to its caller's rbp, and returns the CFA or 0. */
static u64 unwinder__leave_realigned(struct unwinder *at, union call_rule rule)
{
	u64 place = at->bp + rule.cfa_offset, old = at->bp;

	if (!can_read(&at->readable, at->sp, place, place + 8))
		return 0;
	if (rule.bp_place == BP_AT_BP && can_read(&at->readable, at->sp, old, old + 8)) {
		at->bp = *(const u64 *)old;
		at->bp_from = old;
	}
	return *(const u64 *)place;
}

static __always_inline bool unwinder__step(struct unwinder *at, union call_rule rule)
{
	u64 cfa, lowest;

	if (likely(rule.cfa_base == CFA_FROM_SP))
		cfa = at->sp + rule.cfa_offset;
	else if (rule.cfa_base == CFA_FROM_BP)
		cfa = at->bp + rule.cfa_offset;
	else if (rule.cfa_base == CFA_AT_BP)
		cfa = unwinder__leave_realigned(at, rule);
	else
		return false;

	lowest = cfa + rule.bp_words * 8;
	if (unlikely(!can_read(&at->readable, at->sp, lowest, cfa)))
		return false;
	at->ip = ((const u64 *)cfa)[-1];
	at->sp = cfa;
	if (rule.bp_place == BP_AT_CFA) {
		at->bp = *(const u64 *)lowest;
		at->bp_from = lowest;
	} else if (unlikely(rule.bp_place == BP_LOST)) {
		at->bp = 0;
	}
	return true;
}

/* Returns whether this walk is to go on. Only a stack that has come often may be cached. */
static bool walk__wants_whole_stack(struct walk *walk)
{
	u8 *seen = &history.seen[wire__hash(walk->stack.id, SEEN_BITS)];

	if (*seen >= OFTEN)
		return false;
	walk->set = NULL;
	if (history.first_few >= MAX_FIRST_FEW && walk->time % COUNTED_EVERY)
		return false;
	/* However late it comes, a stack that matters is seen whole once. */
	if (++*seen == OFTEN)
		return true;
	return *seen <= FIRST_FEW && history.first_few < MAX_FIRST_FEW && ++history.first_few;
}

/* Notes that the stack is this one only while the word at @addr stays the same. */
static __always_inline void walk__depend_on(struct walk *walk, const struct caller *caller,
					    u64 addr)
{
	u64 offset = addr - (u64)caller;

	if (walk->nr_places == MAX_PLACES || offset % 8 || offset / 8 > MAX_PLACE)
		walk->set = NULL;
	else
		walk->stack.places[walk->nr_places++] = offset / 8;
}

static void note_second_place(const struct caller *caller, u64 place)
{
	u8 *hint = &second_places[caller->ip % NR_HINTS];

	/* A frame that is too large has the first address stand in. */
	place = place <= 0xff ? place : 1;
	if (*hint != place)
		*hint = place;
}

static __always_inline void walk__run(struct walk *walk, struct unwinder *at,
				      const struct caller *caller, int weight_left, u64 *ips)
{
	u16 last_function = 0;

	for (int frames = 0; frames < MAX_FRAMES; frames++) {
		const union call_rule rule = rules__find(at->ip);

		/* A frame that is left out counts too: another function may take its place. */
		if (frames)
			walk__depend_on(walk, caller, at->sp - 8);
		if (!frames || rule.function != last_function ||
		    at->ip - ips[walk->depth - 1] + SZ_32K >= SZ_64K) {
			ips[walk->depth++] = at->ip;
			walk->stack.id = wire__hash(walk->stack.id ^ at->ip, 64);
			weight_left -= rule.weight;
			if (walk->depth == WIRE_MAX_DEPTH ||
			    (weight_left <= 0 && !walk__wants_whole_stack(walk)))
				return;
			if (weight_left <= 0)
				weight_left = WIRE_MAX_DEPTH * FULL_WEIGHT;
		}
		/* Such a frame may differ in size from call to call. */
		if (rule.cfa_base >= CFA_FROM_BP)
			walk__depend_on(walk, caller, at->bp_from);
		last_function = rule.function;
		if (!unwinder__step(at, rule))
			return;
		if (!frames)
			note_second_place(caller, (at->sp - (u64)caller) / 8 - 1);
	}
}

void stacks__walk(struct walk *walk, const struct caller *caller, struct writer *writer, u64 size,
		  u64 *ips)
{
	u64 depth = process__stack_depth((u64)caller), key;
	struct unwinder at = { caller->ip, (u64)(caller + 1), caller->bp, (u64)caller,
			       { (u64)caller, (u64)caller + depth } };
	struct cached_stack *stack = &walk->stack;

	/* Any other stack may be unmapped unseen, so its bounds are probed in each walk. */
	if (!depth)
		at.readable.end = (((u64)(caller + 1) - 1) | (PAGE_BYTES - 1)) + 1;
	walk->set = depth ? stack_cache[0] : NULL;
	walk->depth = 0;
	walk->time = writer->time;
	stack->id = 0;
	walk->nr_places = 0;
	/* Another thread may mix these with another entry's length. */
	__builtin_memset(stack->quads, 0, sizeof(stack->quads));
	walk__run(walk, &at, caller,
		  size < LARGE_BLOCK ? ENOUGH_WEIGHT : WIRE_MAX_DEPTH * FULL_WEIGHT, ips);
	stack->id = (wire__hash(stack->id ^ writer->seed, 64 - WIRE_SMALL_BITS) ?: 1)
		    << WIRE_SMALL_BITS;

	if (!walk->set || size >= LARGE_BLOCK) {
		walk->set = NULL;
		return;
	}
	while (walk->nr_places % 4 || !walk->nr_places)
		stack->places[walk->nr_places++] = 1;
	stack->last_quad = walk->nr_places / 4 - 1;
	key = stacks__key(caller, depth / 8);
	walk->set = stacks__set(key);
	stack->check = cached_stack__hash(stack, caller, stacks__limits(depth / 8),
					  key + writer->seed) ^ stack->id;
}

void stacks__remember(const struct walk *walk)
{
	unsigned int way = 0;

	if (!walk->set)
		return;
	while (way < STACK_WAYS && walk->set[way].id)
		way++;
	walk->set[way < STACK_WAYS ? way : wire__hash(walk->time, 8) % STACK_WAYS] = walk->stack;
}
