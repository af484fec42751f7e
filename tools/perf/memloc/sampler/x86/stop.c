// SPDX-License-Identifier: GPL-2.0
/*
 * An interrupt waits for the oldest instruction in flight to retire, so a timer
 * sample lands right after the instruction that stalled. This file finds that
 * instruction and the registers that it ran with.
 */
#include <linux/kernel.h>
#include "memloc/sampler/x86/chase.h"
#include "memloc/sampler/x86/stop.h"

#define MAX_PREDECESSORS	8
/* How far back a register's old value is looked for. */
#define MAX_REPLAY		12

/* An instruction that may have run, and what is known of the registers before it. */
struct past {
	struct x86_insn		insn;
	struct x86_state	state;
};

/* Whether @past->insn can have led to @ip and @state; fills in @past->state. */
static bool past__leads_to(struct past *past, u64 ip, const struct x86_state *state)
{
	const struct x86_insn *insn = &past->insn;

	past->state = *state;
	x86_state__undo(&past->state, insn);

	if (x86_insn__flow(insn) != FLOW_BRANCH || x86_insn__target(insn) == x86_insn__next(insn))
		return true;
	return x86_state__branches(&past->state, insn) !=
	       (ip == x86_insn__next(insn) ? VERDICT_YES : VERDICT_NO);
}

/*
 * Goes back from the instruction at @offset for as long as there is only one
 * way, then runs that code again. This recovers registers that were computed
 * from others, and fails if the code cannot have produced @state at @ip.
 */
static bool replay(const struct stop *stop, u32 offset, u64 ip, const struct x86_state *state,
		   struct past *last)
{
	struct past path[MAX_REPLAY];
	int nr = 0;

	for (;;) {
		if (!routine__decode(stop->routine, stop->base, offset, &path[nr].insn) ||
		    !past__leads_to(&path[nr], nr ? path[nr - 1].insn.ip : ip,
				    nr ? &path[nr - 1].state : state))
			return false;
		if (++nr == MAX_REPLAY ||
		    routine__predecessors(stop->routine, offset, &offset, 1) != 1 ||
		    offset == ROUTINE_ELSEWHERE)
			break;
	}

	while (nr--) {
		struct x86_state after = path[nr].state;

		x86_state__step(&after, &path[nr].insn);
		if (!x86_state__merge(&after, nr ? &path[nr - 1].state : state))
			return false;
		if (nr)
			path[nr - 1].state = after;
	}
	*last = path[0];
	return true;
}

/*
 * A compare and its branch retire as one, so the sample of a compare that
 * stalled comes after the branch. Moves @past back to such a compare.
 */
static void past__unfuse(struct past *past, const struct stop *stop)
{
	struct past compare;
	u32 offset;

	if (x86_insn__flow(&past->insn) == FLOW_BRANCH &&
	    routine__predecessors(stop->routine, past->insn.ip - stop->base, &offset, 1) == 1 &&
	    offset != ROUTINE_ELSEWHERE &&
	    replay(stop, offset, past->insn.ip, &past->state, &compare) &&
	    x86_insn__memory_operand(&compare.insn, 0))
		*past = compare;
}

static struct timer_access last_access(const struct stop *stop, const struct past *last)
{
	struct timer_access access = insn_access(&last->insn, &last->state, stop->prefer,
						 TIMER_ADDR_STALLED);

	if (access.how == TIMER_ADDR_OVERWRITTEN)
		stop__chase(stop, &last->insn, /*hopeful=*/true, &access);
	return access;
}

/* Sets @explained if the time is known not to be the next instruction's. */
static struct timer_access previous_access(const struct stop *stop, bool *explained)
{
	struct timer_access access = { .how = TIMER_ADDR_NO_OPERAND, .ip = stop->ip };
	struct past pasts[MAX_PREDECESSORS];
	u32 offsets[MAX_PREDECESSORS];
	unsigned int nr = 0, found;
	bool unseen;

	found = routine__predecessors(stop->routine, stop->ip - stop->base, offsets,
				      MAX_PREDECESSORS);
	unseen = found > MAX_PREDECESSORS;
	for (unsigned int i = 0; i < min_t(unsigned int, found, MAX_PREDECESSORS); i++) {
		if (offsets[i] == ROUTINE_ELSEWHERE)
			unseen = true;
		else if (replay(stop, offsets[i], stop->ip, &stop->state, &pasts[nr]))
			past__unfuse(&pasts[nr++], stop);
	}

	if (nr == 1 && !unseen) {
		access = last_access(stop, &pasts[0]);
		*explained = access.op || x86_insn__is_slow(&pasts[0].insn);
		if (!access.op)
			access.ip = stop->ip;
		return access;
	}

	/* At the head of a loop, the next round's access is real whichever way we came. */
	for (unsigned int i = 0; i < nr; i++) {
		if (!x86_insn__memory_operand(&pasts[i].insn, 0))
			continue;
		*explained = stop__chase(stop, &pasts[i].insn, /*hopeful=*/false, &access);
		if (*explained)
			return access;
		unseen = true;
	}
	if (unseen || !nr)
		access.how = TIMER_ADDR_BRANCHED;
	return access;
}

struct timer_access stop__access(const struct stop *stop)
{
	struct timer_access previous, upcoming;
	bool explained = false;
	struct x86_insn next;

	if (!routine__decode(stop->routine, stop->base, stop->ip - stop->base, &next))
		return (struct timer_access){ .how = TIMER_ADDR_UNDECODABLE, .ip = stop->ip };

	/* A repeated instruction is interrupted in the middle, with the IP still on it. */
	if (x86_insn__repeats(&next) && stop->state.gpr[GPR_CX])
		return insn_access(&next, &stop->state, stop->prefer, TIMER_ADDR_STALLED);

	previous = previous_access(stop, &explained);
	if (explained || x86_insn__repeats(&next))
		return previous;

	upcoming = insn_access(&next, &stop->state, stop->prefer, TIMER_ADDR_UPCOMING);
	return upcoming.addr ? upcoming : previous;
}
