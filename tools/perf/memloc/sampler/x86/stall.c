// SPDX-License-Identifier: GPL-2.0
/*
 * An interrupt waits for the oldest instruction in flight to retire, so a timer
 * sample lands right after the instruction that stalled. This file lists the
 * instructions that can have been that one, and makes the rules that choose.
 */
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/sampler/x86/plan_builder.h"

#define MAX_PREDECESSORS	8
/* So many instructions mostly show which of several ways a thread came. */
#define SHORT_REPLAY		6

/**
 * struct predecessors - The ways by which a thread can have come to the sampled IP.
 * @nr: How many are known.
 * @all: The last instruction of each.
 * @unseen: The condition that the thread may have come yet another way.
 */
struct predecessors {
	unsigned int		nr;
	struct predecessor	all[MAX_PREDECESSORS];
	u16			unseen;
};

#define preds__for_each(preds, pred) \
	for (struct predecessor *pred = (preds)->all; pred < (preds)->all + (preds)->nr; pred++)

static const struct operand *pred__operand(const struct predecessor *pred)
{
	return insn__memory_operand(&pred->insn, PERF_MEM_OP_LOAD);
}

static struct rule pred__access(const struct predecessor *pred,
				const struct plan_builder *builder)
{
	return builder__access(builder, &pred->insn, pred__operand(pred), &pred->state,
			       TIMER_ADDR_STALLED);
}

static bool pred__lost_address(const struct predecessor *pred,
			       const struct plan_builder *builder)
{
	return pred__operand(pred) &&
	       pred__access(pred, builder).how == TIMER_ADDR_OVERWRITTEN;
}

/* Replays no more code than it takes, as the rules get longer with it. */
static void preds__find(struct predecessors *preds, struct plan_builder *builder)
{
	u64 found[MAX_PREDECESSORS], offsets[MAX_PREDECESSORS];
	unsigned int nr = cfg__predecessors(builder->cfg, builder->offset, found,
					    MAX_PREDECESSORS);
	bool unseen = nr > MAX_PREDECESSORS, matters = false;

	preds->nr = 0;
	for (unsigned int i = 0; i < min_t(unsigned int, nr, MAX_PREDECESSORS); i++) {
		struct predecessor *pred = &preds->all[preds->nr];

		if (found[i] == CFG_ELSEWHERE || !pred__replay(pred, builder, found[i], 1)) {
			unseen = true;
			continue;
		}
		matters |= pred__operand(pred) || pred->insn.is_slow;
		offsets[preds->nr++] = found[i];
	}
	/* A jump through a register gives itself away, wherever it is. */
	preds->unseen = unseen ? TERM_ONE : formula__jumped_here(&builder->formula);

	for (unsigned int i = 0; matters && !unseen && i < preds->nr; i++) {
		struct predecessor *pred = &preds->all[i];

		if (preds->nr > 1 || pred__lost_address(pred, builder))
			pred__replay(pred, builder, offsets[i], SHORT_REPLAY);
		if (pred__lost_address(pred, builder))
			pred__replay(pred, builder, offsets[i], MAX_REPLAY);
	}
}

/* The condition that no other way than @pred's fits the registers. */
static u16 preds__only(struct predecessors *preds, const struct predecessor *pred,
		       struct formula *formula)
{
	u16 others = preds->unseen;

	preds__for_each(preds, other) {
		if (other != pred)
			others = formula__either(formula, others, other->fits);
	}
	return formula__both(formula, pred->fits, formula__not(formula, others));
}

/* With @needs_address, an access that has none is left to later rules. */
static void add_accesses(struct plan_builder *builder, u16 when, const struct machine_insn *insn,
			 const struct x86_state *state, enum timer_addr how, bool needs_address)
{
	const struct operand *load = insn__memory_operand(insn, PERF_MEM_OP_LOAD);
	const struct operand *store = insn__memory_operand(insn, PERF_MEM_OP_STORE);
	struct formula *formula = &builder->formula;
	struct rule rule;

	if (store != load) {
		u16 prefers_store = formula__input(formula, INPUT_PREFERS_STORE);

		rule = builder__access(builder, insn, store, state, how);
		if (rule.how == how || !needs_address)
			builder__add(builder, formula__both(formula, prefers_store, when), rule);
	}
	if (load) {
		rule = builder__access(builder, insn, load, state, how);
		if (rule.how == how || !needs_address)
			builder__add(builder, when, rule);
	}
}

/*
 * The replay may have found where in memory the lost pointer came from. The proof
 * runs the load again, and compares the result with the register that it wrote.
 */
static void add_reload(struct plan_builder *builder, u16 when, const struct predecessor *pred)
{
	struct formula *formula = &builder->formula;
	struct rule rule = pred__access(pred, builder);
	u32 written = pred->insn.writes;
	struct x86_state after = pred->state;
	u16 result;

	if (rule.addr == TERM_UNKNOWN || rule.op != PERF_MEM_OP_LOAD || !written)
		return;
	x86_state__step(&after, &pred->insn);
	result = after.gpr[__ffs(written)];
	if (result == TERM_UNKNOWN || formula__is_sure(formula, result) ||
	    builder__replaces_pointer(builder, rule.addr))
		return;

	rule.how = TIMER_ADDR_RELOADED;
	rule.assumed = true;
	rule.proof = formula__binary(formula, OP_EQUAL, result,
				     builder->sampled.gpr[__ffs(written)]);
	builder__add(builder, when, rule);
}

static void add_stalls(struct plan_builder *builder, struct predecessors *preds)
{
	preds__for_each(preds, pred) {
		u16 when;

		if (!pred__operand(pred) && !pred->insn.is_slow)
			continue;
		when = preds__only(preds, pred, &builder->formula);
		if (when == TERM_ZERO)
			continue;
		if (pred__lost_address(pred, builder)) {
			builder__add_chase(builder, when, &pred->insn, /*hopeful=*/true);
			builder__add_interleaved(builder, when, &pred->insn);
			add_reload(builder, when, pred);
		}
		if (pred__operand(pred))
			add_accesses(builder, when, &pred->insn, &pred->state, TIMER_ADDR_STALLED,
				     /*needs_address=*/false);
		else
			builder__add(builder, when, (struct rule){ .how = TIMER_ADDR_NO_OPERAND });
	}

	/* At the head of a loop, the next iteration's access is real whichever way we came. */
	preds__for_each(preds, pred) {
		if (pred__operand(pred) && (preds->nr > 1 || preds->unseen == TERM_ONE))
			builder__add_chase(builder, pred->fits, &pred->insn, /*hopeful=*/false);
	}
}

static void add_reasons(struct plan_builder *builder, struct predecessors *preds)
{
	struct formula *formula = &builder->formula;
	u16 may_have_stalled = preds->unseen;

	preds__for_each(preds, pred) {
		if (pred__operand(pred))
			may_have_stalled = formula__either(formula, may_have_stalled, pred->fits);
	}
	builder__add(builder, may_have_stalled, (struct rule){ .how = TIMER_ADDR_BRANCHED });
	builder__add(builder, TERM_ONE, (struct rule){ .how = TIMER_ADDR_NO_OPERAND });
}

/* A copy is more likely to touch new memory with its store. */
static void set_fault(struct plan_builder *builder, const struct machine_insn *next)
{
	unsigned int likely = next->op == INSN_STRING ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD;
	const struct operand *op = insn__memory_operand(next, likely);

	if (op)
		builder->fault =
			builder__access(builder, next, op, &builder->sampled, TIMER_ADDR_KERNEL);
}

void builder__find_stall(struct plan_builder *builder)
{
	struct formula *formula = &builder->formula;
	struct machine_insn next;
	struct predecessors preds;

	if (!builder__decode(builder, builder->offset, &next)) {
		builder__add(builder, TERM_ONE, (struct rule){ .how = TIMER_ADDR_UNDECODABLE });
		return;
	}

	set_fault(builder, &next);
	builder->repeats = next.repeats;

	/* A repeated instruction is interrupted in the middle, with the IP still on it. */
	if (next.repeats) {
		u16 done = formula__not(formula, builder->sampled.gpr[GPR_CX]);

		add_accesses(builder, formula__not(formula, done), &next, &builder->sampled,
			     TIMER_ADDR_STALLED, /*needs_address=*/false);
	}

	preds__find(&preds, builder);
	add_stalls(builder, &preds);
	if (!next.repeats)
		add_accesses(builder, TERM_ONE, &next, &builder->sampled, TIMER_ADDR_UPCOMING,
			     /*needs_address=*/true);
	add_reasons(builder, &preds);

	if (formula->overflowed) {
		builder->nr_rules = 0;
		builder__add(builder, TERM_ONE, (struct rule){ .how = TIMER_ADDR_BRANCHED });
	}
}
