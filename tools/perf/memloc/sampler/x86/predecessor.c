// SPDX-License-Identifier: GPL-2.0
/*
 * Goes back from a sample for as long as there is only one way, and then runs
 * that code again. This recovers registers that were computed from others or
 * loaded from memory, and shows what must hold if the thread came this way.
 */
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/sampler/x86/plan_builder.h"

/* A fence waits for a store that is at most so many instructions before it. */
#define FENCE_REACH	4

/* The condition that @pred->insn goes on to @offset. */
static u16 pred__leads_to(const struct predecessor *pred, u64 offset)
{
	const struct machine_insn *insn = &pred->insn;
	u16 taken;

	if (insn->flow != FLOW_BRANCH || insn->target == insn__next(insn))
		return TERM_ONE;
	taken = x86_state__branches(&pred->state, insn);
	if (taken == TERM_UNKNOWN)
		return TERM_ONE;
	return offset == insn__next(insn) ? formula__not(pred->state.formula, taken) : taken;
}

/* HotSpot after a volatile store, and gcc for a barrier, add or OR 0 into the stack, locked. */
static bool is_fence(const struct machine_insn *insn)
{
	return insn->is_locked && (insn->op == INSN_ADD || insn->op == INSN_OR) &&
	       insn->a.reg == GPR_SP && insn->b.kind == OPERAND_IMMEDIATE && !insn->b.value;
}

/* The index in @path of the instruction that a sample after the first one has waited for. */
static unsigned int path__culprit(const struct predecessor *path, unsigned int nr)
{
	for (unsigned int i = 1; is_fence(&path->insn) && i < nr && i <= FENCE_REACH; i++) {
		const struct operand *op = insn__memory_operand(&path[i].insn, PERF_MEM_OP_STORE);

		if (op && (op->mem_op & PERF_MEM_OP_STORE) && op->reg != GPR_SP)
			return i;
	}
	/* A compare and its branch retire as one, so the compare's sample comes after both. */
	return nr > 1 && path->insn.flow == FLOW_BRANCH && insn__memory_operand(&path[1].insn, 0);
}

/* Fills @path from the sample backwards, and returns its length. */
static unsigned int go_back(struct predecessor *path, struct plan_builder *builder, u64 offset,
			    unsigned int depth)
{
	unsigned int nr = 0;

	while (builder__decode(builder, offset, &path[nr].insn)) {
		struct predecessor *pred = &path[nr];

		pred->state = nr ? path[nr - 1].state : builder->sampled;
		x86_state__undo(&pred->state, &pred->insn);
		pred->fits =
			pred__leads_to(pred, nr ? path[nr - 1].insn.ip : builder->offset);

		/* What comes before a branch or a fence is always needed: see path__culprit(). */
		if (!nr && pred->insn.flow == FLOW_BRANCH)
			depth = max(depth, 2U);
		else if (!nr && is_fence(&pred->insn))
			depth = max(depth, 1U + FENCE_REACH);
		if (++nr >= depth)
			break;
		if (cfg__predecessors(builder->cfg, offset, &offset, 1) != 1 ||
		    offset == CFG_ELSEWHERE)
			break;
	}
	return nr;
}

bool pred__replay(struct predecessor *pred, struct plan_builder *builder, u32 offset,
		  unsigned int depth)
{
	struct formula *formula = &builder->formula;
	struct predecessor path[MAX_REPLAY];
	unsigned int nr = go_back(path, builder, offset, depth);
	u16 fits = TERM_ONE;

	if (!nr)
		return false;

	/* The latest conditions come first in the result, as they mostly decide. */
	for (int i = nr - 1; i >= 0; i--) {
		struct x86_state after = path[i].state;

		x86_state__step(&after, &path[i].insn);
		fits = formula__both(formula, x86_state__merge(&after, i ? &path[i - 1].state :
									&builder->sampled), fits);
		fits = formula__both(formula, path[i].fits, fits);
		if (i)
			path[i - 1].state = after;
	}

	*pred = path[path__culprit(path, nr)];
	pred->fits = fits;
	return true;
}
