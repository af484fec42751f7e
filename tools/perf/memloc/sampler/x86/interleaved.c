// SPDX-License-Identifier: GPL-2.0
/*
 * "w[j] = w[j]->next" runs several chases in one loop. As in chase.c, what the load leaves
 * is the address of its walk's next step. But that waits in memory while the other walks take
 * their turns, for longer than a path can be followed.
 *
 * One pass of "a[i] = a[i]->moved_to" is the same code, and never goes where its results point.
 * So this insists on an outer loop that comes back to the same slots, and finds them unchanged.
 */
#include <linux/perf_event.h>
#include "memloc/code/emulate.h"
#include "memloc/sampler/x86/plan_builder.h"

/**
 * struct walk - The way from a load to the next step of its walk.
 * @loop: The instructions on that way, the load first.
 * @exit: The index of the branch that leaves the loop over the walks, or -1 if that is unrolled.
 * @store: The index of the instruction that puts the load's result into the walk's slot.
 * @fetch: The index of the one that gets it from there.
 */
struct walk {
	struct emulation	loop;
	int			exit, store, fetch;
};

static bool moves(const struct machine_insn *insn, unsigned int mem_op)
{
	const struct operand *op = insn__memory_operand(insn, 0);

	return insn->op == INSN_MOVE && op && op->mem_op == mem_op;
}

/* Finds a slot that the load's pointer comes from, and that its result then goes to. */
static bool walk__find_slot(struct walk *walk)
{
	const struct machine_insn *insns = walk->loop.insns;
	const struct access_trace *traces = walk->loop.traces;
	u64 pointer = traces->address[1] - insns->a.value, result = traces->inputs[1][0];

	for (walk->fetch = walk->loop.nr - 1; walk->fetch > 0; walk->fetch--) {
		if (!moves(&insns[walk->fetch], PERF_MEM_OP_LOAD) ||
		    traces[walk->fetch].inputs[0][0] != pointer)
			continue;
		for (walk->store = 1; walk->store < walk->fetch; walk->store++) {
			if (moves(&insns[walk->store], PERF_MEM_OP_STORE) &&
			    traces[walk->store].inputs[1][0] == result &&
			    traces[walk->store].address[1] == traces[walk->fetch].address[0])
				return true;
		}
	}
	return false;
}

/* Whether each iteration has the same slot, and nothing but the walk stores to it. */
static bool walk__goes_on(const struct walk *walk)
{
	const u64 *slot = walk->loop.traces[walk->fetch].address;

	for (int i = 1; i < walk->loop.nr; i++) {
		const struct machine_insn *insn = &walk->loop.insns[i];
		const struct operand *op = insn__memory_operand(insn, PERF_MEM_OP_STORE);

		if (i != walk->store && op && (op->mem_op & PERF_MEM_OP_STORE) &&
		    (insn->repeats || slot[0] - walk->loop.traces[i].address[0] < op->bits / 8U))
			return false;
	}
	return slot[0] == slot[1];
}

/* With a single turn of the loop over the walks, the outer one is a chase in the first slot. */
static bool walk__find(struct walk *walk, const struct cfg *cfg, u64 ip)
{
	walk->exit = -1;
	if (!emulation__run(&walk->loop, cfg, ip) || !walk__find_slot(walk))
		return false;
	if (walk__goes_on(walk))
		return true;
	walk->exit = emulation__run_outer(&walk->loop, cfg);
	return walk->exit >= 0 && walk__find_slot(walk) && walk__goes_on(walk);
}

/*
 * The condition that the thread goes from @insn to @next. The slots may be filled anew by a
 * call, or by code that a guess would skip. So the only guess is that a loop goes on.
 */
static u16 goes_to(const struct x86_state *state, const struct machine_insn *insn, u64 next)
{
	u16 taken;

	if (insn->flow != FLOW_BRANCH)
		return insn->flow == FLOW_NEXT || insn->flow == FLOW_JUMP ? TERM_ONE : TERM_ZERO;
	taken = x86_state__branches(state, insn);
	if (taken == TERM_UNKNOWN)
		return next <= insn->target && next <= insn__next(insn) ? TERM_ONE : TERM_ZERO;
	return next == insn->target ? taken : formula__not(state->formula, taken);
}

void builder__add_interleaved(struct plan_builder *builder, u16 when,
			      const struct machine_insn *load)
{
	struct x86_state state = builder->sampled;
	u16 kept = TERM_UNKNOWN;
	struct machine_insn insn;
	struct walk walk;
	struct rule next;

	if (!moves(load, PERF_MEM_OP_LOAD) || insn__next(load) != builder->offset ||
	    !cfg__in_loop(builder->cfg, load->ip) || !walk__find(&walk, builder->cfg, load->ip))
		return;

	for (int i = 1; i < walk.loop.nr; i++) {
		builder__decode(builder, walk.loop.insns[i].ip, &insn);
		if (i != walk.exit)
			when = formula__both(&builder->formula, when,
					     goes_to(&state, &insn,
						     walk.loop.insns[(i + 1) % walk.loop.nr].ip));
		if (i == walk.store && operand__gpr(&insn.a) >= 0)
			kept = state.gpr[insn.a.reg];
		x86_state__step(&state, &insn);
		if (i == walk.fetch && operand__gpr(&insn.dest) >= 0)
			state.gpr[insn.dest.reg] = kept;
	}
	next = builder__access(builder, load, &load->a, &state, TIMER_ADDR_CHASED);
	next.assumed = true;
	if (next.how == TIMER_ADDR_CHASED)
		builder__add(builder, when, next);
}
