// SPDX-License-Identifier: GPL-2.0
/*
 * Goes back from a sample for as long as there is only one way, and then runs
 * that code again. This recovers registers that were computed from others or
 * loaded from memory, and shows what must hold if the thread came this way.
 */
#include "memloc/sampler/x86/predecessor.h"

/* The condition that @past->insn goes on to @offset. */
static u16 past__leads_to(const struct past *past, u64 offset)
{
	const struct x86_insn *insn = &past->insn;
	u16 taken;

	if (x86_insn__flow(insn) != FLOW_BRANCH || x86_insn__target(insn) == x86_insn__next(insn))
		return TERM_ONE;
	taken = x86_state__branches(&past->state, insn);
	if (taken == TERM_UNKNOWN)
		return TERM_ONE;
	return offset == x86_insn__next(insn) ? formula__not(past->state.formula, taken) : taken;
}

/* Fills @path from the sample backwards, and returns its length. */
static unsigned int go_back(struct past *path, struct draft *draft, u32 offset, unsigned int depth)
{
	unsigned int nr = 0;

	while (draft__decode(draft, offset, &path[nr].insn)) {
		struct past *past = &path[nr];

		past->state = nr ? path[nr - 1].state : draft->sampled;
		x86_state__undo(&past->state, &past->insn);
		past->fits = past__leads_to(past, nr ? path[nr - 1].insn.ip : draft->offset);

		/* The instruction before a branch is always needed: see past__replay(). */
		if (++nr >= depth && (nr > 1 || x86_insn__flow(&past->insn) != FLOW_BRANCH))
			break;
		if (routine__predecessors(draft->routine, offset, &offset, 1) != 1 ||
		    offset == ROUTINE_ELSEWHERE)
			break;
	}
	return nr;
}

bool past__replay(struct past *past, struct draft *draft, u32 offset, unsigned int depth)
{
	struct formula *formula = &draft->formula;
	struct past path[MAX_REPLAY];
	unsigned int nr = go_back(path, draft, offset, depth);
	u16 fits = TERM_ONE;
	bool fused;

	if (!nr)
		return false;

	/* The latest conditions come first in the result, as they mostly decide. */
	for (int i = nr - 1; i >= 0; i--) {
		struct x86_state after = path[i].state;

		x86_state__step(&after, &path[i].insn);
		fits = formula__both(formula, x86_state__merge(&after, i ? &path[i - 1].state :
									&draft->sampled), fits);
		fits = formula__both(formula, path[i].fits, fits);
		if (i)
			path[i - 1].state = after;
	}

	/* A compare and its branch retire as one, so the compare's sample comes after both. */
	fused = nr > 1 && x86_insn__flow(&path[0].insn) == FLOW_BRANCH &&
		x86_insn__memory_operand(&path[1].insn, 0);
	*past = path[fused];
	past->fits = fits;
	return true;
}
