// SPDX-License-Identifier: GPL-2.0
/*
 * Walks the call stack of an allocation, in about a dozen cycles a frame.
 *
 * A stack that allocates often is cut short, after four functions that are neither
 * small nor a system library's. That passes any number of wrappers, and keeps both
 * the cost and the number of stacks within bounds. Its first few allocations get the
 * whole stack, and so do all large ones. A function that calls itself counts once.
 */
#include <linux/sizes.h>
#include "memloc/heap/preload/rules.h"
#include "memloc/heap/preload/stack.h"

/* No frame is believed to be larger. */
#define MAX_FRAME_SIZE	SZ_1M
#define MAX_FRAMES	256
/* Inline assembly switches stacks within so many bytes of its call. */
#define SWITCH_BYTES	64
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

/**
 * struct unwinder - A walk in progress.
 * @ip: The return address into the present function.
 * @sp: That function's stack pointer.
 * @bp: Its frame pointer.
 * @bp_from: Where @bp was read.
 * @end: The stack can be read up to here.
 * @callee: The function of the frame before, as in union call_rule.
 * @may_extend: The stack is a coroutine's, and may go on beyond @end.
 */
struct unwinder {
	u64	ip, sp, bp, bp_from, end;
	u16	callee;
	bool	may_extend;
};

enum opcode { XCHG = 0x87, MOV_TO_RM = 0x89, MOV = 0x8b, LEA = 0x8d, CALL = 0xe8 };

/* Whether the code before the call at @ip may move or exchange another value into rsp. */
static bool may_switch_stacks(u64 ip, union call_rule rule)
{
	u16 length = ip - rule.function;

	for (const u8 *code = (u8 *)ip - (length < SWITCH_BYTES ? length : SWITCH_BYTES);
	     code + 3 <= (u8 *)ip; code++) {
		bool is_wide = (code[0] & 0xf8) == 0x48;
		bool as_reg = !(code[0] & 4) && (code[2] & 0x38) == 0x20;
		bool as_rm = !(code[0] & 1) && (code[2] & 0xc7) == 0xc4;

		if (is_wide && ((as_rm && (code[1] == MOV_TO_RM || code[1] == XCHG)) ||
				(as_reg && (code[1] == MOV || code[1] == XCHG || code[1] == LEA))))
			return true;
	}
	return false;
}

/*
 * Nothing tells where a coroutine's stack ends, and to probe it would take a system call. But
 * it has all of the frame of a function that really made the call, and made it on this stack.
 * A mere word at the stack's end does not follow a call of the very function that lies below.
 */
static noinline bool frame_is_real(u64 ip, union call_rule rule, u16 callee, bool is_first)
{
	const u8 *call = (const u8 *)ip - 5;

	return (is_first || ((u16)(ip - rule.function) >= 5 && *call == CALL &&
			     (u16)(ip + *(const s32 *)(call + 1)) == callee)) &&
	       !may_switch_stacks(ip, rule);
}

/* The stack may be damaged, or end without saying so. */
static __always_inline bool unwinder__can_read(struct unwinder *at, union call_rule rule,
					       const struct caller *caller, u64 start, u64 end)
{
	if (start < at->sp || start >= end)
		return false;
	if (likely(end <= at->end))
		return true;
	if (!at->may_extend || end - at->end > MAX_FRAME_SIZE ||
	    !frame_is_real(at->ip, rule, at->callee, at->sp == (u64)(caller + 1)))
		return false;
	at->end = whole_pages(end);
	return true;
}

/* For a function that realigns its stack: moves to its caller's rbp, and returns the CFA or 0. */
static u64 unwinder__leave_realigned(struct unwinder *at, union call_rule rule,
				     const struct caller *caller)
{
	u64 place = at->bp + rule.cfa_offset, old = at->bp;

	if (!unwinder__can_read(at, rule, caller, place, place + 8))
		return 0;
	if (rule.bp_place == BP_AT_BP && unwinder__can_read(at, rule, caller, old, old + 8)) {
		at->bp = *(const u64 *)old;
		at->bp_from = old;
	}
	return *(const u64 *)place;
}

static __always_inline bool unwinder__step(struct unwinder *at, union call_rule rule,
					   const struct caller *caller)
{
	u64 cfa, lowest;

	if (likely(rule.cfa_base == CFA_FROM_SP))
		cfa = at->sp + rule.cfa_offset;
	else if (rule.cfa_base == CFA_FROM_BP)
		cfa = at->bp + rule.cfa_offset;
	else if (rule.cfa_base == CFA_AT_BP)
		cfa = unwinder__leave_realigned(at, rule, caller);
	else
		return false;

	lowest = cfa + rule.bp_words * 8;
	if (unlikely(!unwinder__can_read(at, rule, caller, lowest, cfa)))
		return false;
	at->ip = ((const u64 *)cfa)[-1];
	at->sp = cfa;
	at->callee = rule.function;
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
	for (int frames = 0; frames < MAX_FRAMES; frames++) {
		const union call_rule rule = rules__find(at->ip);

		/* A frame that is left out counts too: another function may take its place. */
		if (frames)
			walk__depend_on(walk, caller, at->sp - 8);
		if (!frames || rule.function != at->callee ||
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
		if (!unwinder__step(at, rule, caller))
			return;
		if (!frames)
			note_second_place(caller, (at->sp - (u64)caller) / 8 - 1);
	}
}

void stacks__walk(struct walk *walk, const struct caller *caller, struct writer *writer, u64 size,
		  u64 *ips)
{
	u64 depth = process__stack_depth((u64)caller), key;
	struct unwinder at = {
		.ip = caller->ip,
		.sp = (u64)(caller + 1),
		.bp = caller->bp,
		.bp_from = (u64)caller,
		.end = depth ? (u64)caller + depth : whole_pages((u64)(caller + 1)),
		.may_extend = !depth,
	};
	struct cached_stack *stack = &walk->stack;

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
