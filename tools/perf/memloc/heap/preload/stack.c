// SPDX-License-Identifier: GPL-2.0
/*
 * Walks the call stack of an allocation, in about a dozen cycles a frame.
 *
 * A stack that allocates often is cut short, after four functions that are neither
 * small nor a system library's. That passes any number of wrappers, and keeps both
 * the cost and the number of a recursive program's stacks within bounds. Its first
 * few allocations get the whole stack, and so do all large ones.
 */
#include <errno.h>
#include <sys/mman.h>
#include <linux/sizes.h>
#include "memloc/heap/preload/rules.h"
#include "memloc/heap/preload/stack.h"

/* No frame is believed to be larger. */
#define MAX_FRAME_SIZE	SZ_1M
#define LARGE_BLOCK	SZ_64K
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

bool stacks__init(void)
{
	return !sys(madvise, &rules, sizeof(rules), MADV_WIPEONFORK);
}

void stacks__share(u64 *calls)
{
	rules.shared = calls;
}

/* The kernel reads the signal mask first, and only then refuses the operation. */
static bool is_readable(u64 addr)
{
	return sys(rt_sigprocmask, -1, addr, 0, sizeof(u64)) == -EINVAL;
}

static noinline void readable__start_at(struct bounds *readable, u64 sp)
{
	u64 page = sp & ~(PAGE_BYTES - 1);

	while (readable->start > page && readable->start - page <= MAX_FRAME_SIZE &&
	       is_readable(readable->start - PAGE_BYTES))
		readable->start -= PAGE_BYTES;
	/* Otherwise this is another stack, such as a coroutine's. */
	if (!bounds__has(readable, sp))
		*readable = (struct bounds){ page, page + PAGE_BYTES };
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

/* For a function that realigns its stack: moves @bp to its caller's, and returns the CFA or 0. */
static u64 leave_realigned(union call_rule rule, struct bounds *readable, u64 sp, u64 *bp)
{
	u64 place = *bp + rule.cfa_offset, old = *bp;

	if (!can_read(readable, sp, place, place + 8))
		return 0;
	if (rule.bp_place == BP_AT_BP)
		*bp = can_read(readable, sp, old, old + 8) ? *(const u64 *)old : 0;
	return *(const u64 *)place;
}

static __always_inline bool wants_whole_stack(u64 hash, u64 time)
{
	u8 *seen = &history.seen[wire__hash(hash, SEEN_BITS)];

	if ((history.first_few >= MAX_FIRST_FEW && time % COUNTED_EVERY) || *seen >= OFTEN)
		return false;
	/* However late it comes, a stack that matters is seen whole once. */
	if (++*seen == OFTEN)
		return true;
	return *seen <= FIRST_FEW && history.first_few < MAX_FIRST_FEW && ++history.first_few;
}

unsigned int stacks__walk(const struct caller *caller, struct bounds *readable, u64 size,
			  u64 time, u16 *ids)
{
	int weight_left = size < LARGE_BLOCK ? ENOUGH_WEIGHT : WIRE_MAX_DEPTH * FULL_WEIGHT;
	u64 ip = caller->ip, bp = caller->bp, sp = (u64)(caller + 1), hash = 0;
	unsigned int depth = 0;

	if (unlikely(!bounds__has(readable, (u64)caller)))
		readable__start_at(readable, (u64)caller);

	for (;;) {
		const union call_rule rule = rules__find(ip);
		u64 cfa, lowest, saved_bp;

		ids[depth] = rule.id;
		if (unlikely(!rule.id) || ++depth == WIRE_MAX_DEPTH)
			break;
		hash = hash * 33 + rule.id;
		weight_left -= rule.weight;
		if (weight_left <= 0) {
			if (!wants_whole_stack(hash, time))
				break;
			weight_left = WIRE_MAX_DEPTH * FULL_WEIGHT;
		}

		if (likely(rule.cfa_base == CFA_FROM_SP))
			cfa = sp + rule.cfa_offset;
		else if (rule.cfa_base == CFA_FROM_BP)
			cfa = bp + rule.cfa_offset;
		else if (rule.cfa_base == CFA_AT_BP)
			cfa = leave_realigned(rule, readable, sp, &bp);
		else
			break;

		lowest = cfa + rule.bp_words * 8;
		if (unlikely(!can_read(readable, sp, lowest, cfa)))
			break;
		ip = ((const u64 *)cfa)[-1];
		saved_bp = *(const u64 *)lowest;
		bp = rule.bp_place == BP_AT_CFA ? saved_bp : bp;
		if (unlikely(rule.bp_place == BP_LOST))
			bp = 0;
		sp = cfa;
	}
	return depth;
}
