// SPDX-License-Identifier: GPL-2.0
/*
 * An interrupt waits for the oldest instruction in flight to retire, so a timer
 * sample lands right after the instruction that stalled. This file lists the
 * instructions that can have been that one, and makes the rules that choose.
 */
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/sampler/x86/chase.h"
#include "memloc/sampler/x86/predecessor.h"
#include "memloc/sampler/x86/replaced.h"
#include "memloc/sampler/x86/stall.h"

#define MAX_PREDECESSORS	8
/* So many instructions mostly show which of several ways a thread came. */
#define SHORT_REPLAY		6

/**
 * struct ways - The ways by which a thread can have come to the sampled IP.
 * @nr: How many are known.
 * @pasts: The last instruction of each.
 * @unseen: The condition that the thread may have come yet another way.
 */
struct ways {
	unsigned int	nr;
	struct past	pasts[MAX_PREDECESSORS];
	u16		unseen;
};

#define ways__for_each(ways, way) \
	for (struct past *way = (ways)->pasts; way < (ways)->pasts + (ways)->nr; way++)

static const ZydisDecodedOperand *past__operand(const struct past *past)
{
	return x86_insn__memory_operand(&past->insn, PERF_MEM_OP_LOAD);
}

static struct rule past__access(const struct past *past, const struct draft *draft)
{
	return draft__access(draft, &past->insn, past__operand(past), &past->state,
			     TIMER_ADDR_STALLED);
}

static bool past__lost_address(const struct past *past, const struct draft *draft)
{
	return past__operand(past) && past__access(past, draft).how == TIMER_ADDR_OVERWRITTEN;
}

/* Replays no more code than it takes, as the rules get longer with it. */
static void ways__find(struct ways *ways, struct draft *draft)
{
	u32 found[MAX_PREDECESSORS], offsets[MAX_PREDECESSORS];
	unsigned int nr = routine__predecessors(draft->routine, draft->offset, found,
						MAX_PREDECESSORS);
	bool unseen = nr > MAX_PREDECESSORS, matters = false;

	ways->nr = 0;
	for (unsigned int i = 0; i < min_t(unsigned int, nr, MAX_PREDECESSORS); i++) {
		struct past *past = &ways->pasts[ways->nr];

		if (found[i] == ROUTINE_ELSEWHERE || !past__replay(past, draft, found[i], 1)) {
			unseen = true;
			continue;
		}
		matters |= past__operand(past) || x86_insn__is_slow(&past->insn);
		offsets[ways->nr++] = found[i];
	}
	/* A jump through a register gives itself away, wherever it is. */
	ways->unseen = unseen ? TERM_ONE : formula__jumped_here(&draft->formula);

	for (unsigned int i = 0; matters && !unseen && i < ways->nr; i++) {
		struct past *past = &ways->pasts[i];

		if (ways->nr > 1 || past__lost_address(past, draft))
			past__replay(past, draft, offsets[i], SHORT_REPLAY);
		if (past__lost_address(past, draft))
			past__replay(past, draft, offsets[i], MAX_REPLAY);
	}
}

/* The condition that no other way than @past's fits the registers. */
static u16 ways__only(struct ways *ways, const struct past *past, struct formula *formula)
{
	u16 others = ways->unseen;

	ways__for_each(ways, other) {
		if (other != past)
			others = formula__either(formula, others, other->fits);
	}
	return formula__both(formula, past->fits, formula__not(formula, others));
}

/* With @needs_address, an access that has none is left to later rules. */
static void add_accesses(struct draft *draft, u16 when, const struct x86_insn *insn,
			 const struct x86_state *state, enum timer_addr how, bool needs_address)
{
	const ZydisDecodedOperand *load = x86_insn__memory_operand(insn, PERF_MEM_OP_LOAD);
	const ZydisDecodedOperand *store = x86_insn__memory_operand(insn, PERF_MEM_OP_STORE);
	struct formula *formula = &draft->formula;
	struct rule rule;

	if (store != load) {
		u16 prefers_store = formula__input(formula, STOP_PREFERS_STORE);

		rule = draft__access(draft, insn, store, state, how);
		if (rule.how == how || !needs_address)
			draft__add(draft, formula__both(formula, prefers_store, when), rule);
	}
	if (load) {
		rule = draft__access(draft, insn, load, state, how);
		if (rule.how == how || !needs_address)
			draft__add(draft, when, rule);
	}
}

/*
 * The replay may have found where in memory the lost pointer came from. The proof
 * runs the load again, and compares the result with the register that it wrote.
 */
static void add_reload(struct draft *draft, u16 when, const struct past *past)
{
	struct formula *formula = &draft->formula;
	struct rule rule = past__access(past, draft);
	u32 written = x86_insn__written(&past->insn);
	struct x86_state after = past->state;
	u16 result;

	if (rule.addr == TERM_UNKNOWN || rule.op != PERF_MEM_OP_LOAD || !written)
		return;
	x86_state__step(&after, &past->insn);
	result = after.gpr[__ffs(written)];
	if (result == TERM_UNKNOWN || formula__is_sure(formula, result) ||
	    draft__replaces_pointer(draft, rule.addr))
		return;

	rule.how = TIMER_ADDR_RELOADED;
	rule.assumed = true;
	rule.proof = formula__binary(formula, OP_EQUAL, result, draft->sampled.gpr[__ffs(written)]);
	draft__add(draft, when, rule);
}

static void add_stalls(struct draft *draft, struct ways *ways)
{
	ways__for_each(ways, past) {
		u16 when;

		if (!past__operand(past) && !x86_insn__is_slow(&past->insn))
			continue;
		when = ways__only(ways, past, &draft->formula);
		if (when == TERM_ZERO)
			continue;
		if (past__lost_address(past, draft)) {
			draft__add_chase(draft, when, &past->insn, /*hopeful=*/true);
			add_reload(draft, when, past);
		}
		if (past__operand(past))
			add_accesses(draft, when, &past->insn, &past->state, TIMER_ADDR_STALLED,
				     /*needs_address=*/false);
		else
			draft__add(draft, when, (struct rule){ .how = TIMER_ADDR_NO_OPERAND });
	}

	/* At the head of a loop, the next round's access is real whichever way we came. */
	ways__for_each(ways, past) {
		if (past__operand(past) && (ways->nr > 1 || ways->unseen == TERM_ONE))
			draft__add_chase(draft, past->fits, &past->insn, /*hopeful=*/false);
	}
}

static void add_reasons(struct draft *draft, struct ways *ways)
{
	struct formula *formula = &draft->formula;
	u16 may_have_stalled = ways->unseen;

	ways__for_each(ways, past) {
		if (past__operand(past))
			may_have_stalled = formula__either(formula, may_have_stalled, past->fits);
	}
	draft__add(draft, may_have_stalled, (struct rule){ .how = TIMER_ADDR_BRANCHED });
	draft__add(draft, TERM_ONE, (struct rule){ .how = TIMER_ADDR_NO_OPERAND });
}

/* A copy is more likely to touch new memory with its store. */
static void set_fault(struct draft *draft, const struct x86_insn *next)
{
	unsigned int likely = x86_insn__is_string(next) ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD;
	const ZydisDecodedOperand *op = x86_insn__memory_operand(next, likely);

	if (op)
		draft->fault = draft__access(draft, next, op, &draft->sampled, TIMER_ADDR_KERNEL);
}

void draft__find_stall(struct draft *draft)
{
	struct formula *formula = &draft->formula;
	struct x86_insn next;
	struct ways ways;

	if (!draft__decode(draft, draft->offset, &next)) {
		draft__add(draft, TERM_ONE, (struct rule){ .how = TIMER_ADDR_UNDECODABLE });
		return;
	}

	set_fault(draft, &next);

	/* A repeated instruction is interrupted in the middle, with the IP still on it. */
	if (x86_insn__repeats(&next)) {
		u16 done = formula__not(formula, draft->sampled.gpr[GPR_CX]);

		add_accesses(draft, formula__not(formula, done), &next, &draft->sampled,
			     TIMER_ADDR_STALLED, /*needs_address=*/false);
	}

	ways__find(&ways, draft);
	add_stalls(draft, &ways);
	if (!x86_insn__repeats(&next))
		add_accesses(draft, TERM_ONE, &next, &draft->sampled, TIMER_ADDR_UPCOMING,
			     /*needs_address=*/true);
	add_reasons(draft, &ways);

	if (formula->overflowed) {
		draft->nr_rules = 0;
		draft__add(draft, TERM_ONE, (struct rule){ .how = TIMER_ADDR_BRANCHED });
	}
}
