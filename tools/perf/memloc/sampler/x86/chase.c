// SPDX-License-Identifier: GPL-2.0
/*
 * "p = p->next" loses the address that it waited for. The value that it loaded
 * is the address of its next round, though, which lies in the same structure.
 * This file runs ahead of the thread to find that round.
 *
 * It insists on a loop: a plain "a->b->c" also loses an address, and its next
 * access is to another object.
 */
#include <linux/bits.h>
#include <linux/perf_event.h>
#include "memloc/sampler/x86/chase.h"

#define MAX_STEPS	192
#define MAX_GUESSES	8
#define MAX_ROUNDS	6

/**
 * struct chase - The search for the next round of a load.
 * @draft: Gets a rule for each way to the next round.
 * @load: The instruction that overwrote its own address.
 * @link: The memory operand of @load.
 * @steps: How many instructions have been looked at, over all paths.
 * @rounds: How many ways to the next round have been found.
 * @max_guesses: How many guesses one path may make.
 * @first: The offset of the first byte on those ways.
 * @end: The offset after the last.
 */
struct chase {
	struct draft			*draft;
	const struct x86_insn		*load;
	const ZydisDecodedOperand	*link;
	unsigned int			steps;
	unsigned int			rounds;
	unsigned int			max_guesses;
	u32				first, end;
};

/**
 * struct path - One way through the code ahead of the thread.
 * @offset: The place of the next instruction on this path.
 * @when: The condition that the branches which the registers decide go this way.
 * @state: The registers before the next instruction.
 * @chain: The registers that derive from the loaded value, a bit for each.
 * @spill: The term for the address at which such a register was last stored, or
 *	TERM_UNKNOWN. Unoptimized code keeps "p" on the stack.
 * @guesses: How many calls and undecided branches the path has passed.
 * @node: The first access through @chain, if it came before any guess.
 * @twin: The access of the load's next copy, if the loop is unrolled.
 */
struct path {
	u64			offset;
	u16			when;
	struct x86_state	state;
	u32			chain;
	u16			spill;
	unsigned int		guesses;
	struct rule		node;
	struct rule		twin;
};

static bool is_twin(const struct chase *chase, const struct x86_insn *insn,
		    const ZydisDecodedOperand *op)
{
	return x86_insn__written(insn) &&
	       op->actions == chase->link->actions && op->size == chase->link->size &&
	       op->mem.disp.value == chase->link->mem.disp.value &&
	       op->mem.scale == chase->link->mem.scale;
}

static struct rule path__access(const struct path *path, const struct chase *chase,
				const struct x86_insn *insn, const ZydisDecodedOperand *op)
{
	return draft__access(chase->draft, insn, op, &path->state, TIMER_ADDR_CHASED);
}

/* The path is back at the load. */
static void path__close(const struct path *path, struct chase *chase)
{
	bool chained = x86_op__address_regs(chase->link) & path->chain;
	struct rule next = path->twin;

	if (!next.how)
		next = path__access(path, chase, chase->load, chase->link);
	if (next.how != TIMER_ADDR_CHASED || (!chained && (path->twin.how || path->guesses)))
		return;
	/* A search may end at the node, but it has looked at the node by then. */
	if (path->guesses && path->node.how == TIMER_ADDR_CHASED)
		next = path->node;
	else
		next.assumed = path->guesses;

	draft__add(chase->draft, path->when, next);
	chase->rounds++;
	chase->first = chase->draft->first;
	chase->end = chase->draft->end;
}

/* Follows the chain into a variable. Returns whether @insn loads it from there. */
static bool path__spill(struct path *path, const struct x86_insn *insn,
			const ZydisDecodedOperand *op)
{
	bool is_move = insn->info.mnemonic == ZYDIS_MNEMONIC_MOV && op->size >= 32;
	u16 addr = x86_state__address(&path->state, insn, op);
	s64 distance;
	bool at_spill = formula__distance(path->state.formula, addr, path->spill, &distance) &&
			!distance;

	if (!(x86_insn__mem_op(insn, op) & PERF_MEM_OP_STORE))
		return is_move && at_spill;

	if (is_move && (x86_insn__read(insn) & path->chain) &&
	    !(x86_op__address_regs(op) & path->chain))
		path->spill = addr;
	else if (at_spill)
		path->spill = TERM_UNKNOWN;
	return false;
}

static void path__run(struct path *path, const struct chase *chase, const struct x86_insn *insn)
{
	const ZydisDecodedOperand *op = x86_insn__memory_operand(insn, 0);
	bool chained = x86_insn__read(insn) & path->chain;
	bool reloads = op && path__spill(path, insn, op);

	if (op && (x86_op__address_regs(op) & path->chain)) {
		chained = is_twin(chase, insn, op);
		if (chained && !path->twin.how)
			path->twin = path__access(path, chase, insn, op);
		if (!path->guesses && !path->node.how)
			path->node = path__access(path, chase, insn, op);
	}

	x86_state__step(&path->state, insn);
	if (chained || reloads)
		path->chain |= x86_insn__written(insn);
	else
		path->chain &= ~x86_insn__written(insn);
}

static void path__skip_call(struct path *path)
{
	x86_state__skip_call(&path->state);
	path->chain &= ~(BIT(GPR_AX) | BIT(GPR_DX));
}

/* Sends the path one way at the branch @insn, which is taken if the term @taken says so. */
static void path__branch(struct path *path, const struct x86_insn *insn, u16 taken, bool takes)
{
	struct formula *formula = path->state.formula;

	path->offset = takes ? x86_insn__target(insn) : x86_insn__next(insn);
	if (taken != TERM_UNKNOWN)
		path->when = formula__both(formula, path->when,
					   takes ? taken : formula__not(formula, taken));
}

static bool path__is_hopeless(const struct path *path, const struct chase *chase)
{
	return chase->steps > MAX_STEPS || chase->rounds == MAX_ROUNDS ||
	       path->when == TERM_ZERO || path->guesses > chase->max_guesses ||
	       (path->guesses && !path->chain && path->spill == TERM_UNKNOWN);
}

static void follow(struct chase *chase, struct path path)
{
	struct x86_insn insn;

	for (; !path__is_hopeless(&path, chase); chase->steps++) {
		u16 taken = TERM_UNKNOWN;
		enum flow flow;

		if (path.offset == chase->load->ip) {
			path__close(&path, chase);
			return;
		}
		if (!draft__decode(chase->draft, path.offset, &insn))
			return;

		flow = x86_insn__flow(&insn);
		if (flow == FLOW_AWAY)
			return;
		if (flow == FLOW_BRANCH)
			taken = x86_state__branches(&path.state, &insn);
		if (flow == FLOW_CALL)
			path__skip_call(&path);
		else
			path__run(&path, chase, &insn);
		path.guesses += flow == FLOW_CALL || (flow == FLOW_BRANCH && taken == TERM_UNKNOWN);
		path.offset = flow == FLOW_JUMP ? x86_insn__target(&insn) : x86_insn__next(&insn);

		if (flow == FLOW_BRANCH) {
			/* Try the lower address first: loops jump back, and leave forwards. */
			bool backward = x86_insn__target(&insn) < path.offset;
			struct path first = path;

			path__branch(&first, &insn, taken, backward);
			chase->steps++;
			follow(chase, first);
			path__branch(&path, &insn, taken, !backward);
		}
	}
}

void draft__add_chase(struct draft *draft, u16 when, const struct x86_insn *load, bool hopeful)
{
	struct path path = {
		.offset = draft->offset,
		.when = when,
		.state = draft->sampled,
		.chain = x86_insn__written(load),
	};
	struct chase chase = {
		.draft = draft,
		.load = load,
		.link = x86_insn__memory_operand(load, PERF_MEM_OP_LOAD),
		.max_guesses = hopeful ? MAX_GUESSES : 0,
		.first = draft->first,
		.end = draft->end,
	};
	unsigned int nr_terms = draft->formula.nr;

	if (!routine__in_loop(draft->routine, load->ip))
		return;
	follow(&chase, path);

	/* Code that led nowhere has no part in the plan. */
	draft->first = chase.first;
	draft->end = chase.end;
	if (!chase.rounds)
		draft->formula.nr = nr_terms;
}
