// SPDX-License-Identifier: GPL-2.0
/*
 * "p = p->next" loses the address that it waited for. The value that it loaded
 * is the address of its next iteration, though, which lies in the same structure.
 * This file runs ahead of the thread to find that iteration.
 *
 * It insists on a loop: a plain "a->b->c" also loses an address, and its next
 * access is to another object.
 */
#include <linux/perf_event.h>
#include "memloc/sampler/x86/plan_builder.h"

#define MAX_STEPS	192
#define MAX_GUESSES	8
#define MAX_ITERATIONS	6

/**
 * struct chase - The search for the next iteration of a load.
 * @builder: Gets a rule for each way to the next iteration.
 * @load: The instruction that overwrote its own address.
 * @link: The memory operand of @load.
 * @steps: How many instructions have been looked at, over all paths.
 * @iterations: How many ways to the next iteration have been found.
 * @max_guesses: How many guesses one path may make.
 * @first: The offset of the first byte on those ways.
 * @end: The offset after the last.
 */
struct chase {
	struct plan_builder		*builder;
	const struct machine_insn	*load;
	const struct operand		*link;
	unsigned int			steps;
	unsigned int			iterations;
	unsigned int			max_guesses;
	u32				first, end;
};

/**
 * struct chase_path - One way through the code ahead of the thread.
 * @offset: The place of the next instruction on this path.
 * @when: The condition that the branches which the registers decide go this way.
 * @state: The registers before the next instruction.
 * @chain: The registers that derive from the loaded value, a bit for each.
 * @spill: The term for the address at which such a register was last stored, or
 *	TERM_UNKNOWN. Unoptimized code keeps "p" on the stack.
 * @guesses: How many calls and undecided branches the path has passed.
 * @node: The first access through @chain, if it came before any guess.
 * @copy: The access of the load's next copy, if the loop is unrolled.
 */
struct chase_path {
	u64			offset;
	u16			when;
	struct x86_state	state;
	u32			chain;
	u16			spill;
	unsigned int		guesses;
	struct rule		node;
	struct rule		copy;
};

static bool is_copy(const struct chase *chase, const struct machine_insn *insn,
		    const struct operand *op)
{
	return insn->writes &&
	       op->mem_op == chase->link->mem_op && op->bits == chase->link->bits &&
	       op->value == chase->link->value &&
	       op->scale == chase->link->scale &&
	       (op->index == REG_NONE) == (chase->link->index == REG_NONE);
}

static struct rule path__access(const struct chase_path *path, const struct chase *chase,
				const struct machine_insn *insn, const struct operand *op)
{
	return builder__access(chase->builder, insn, op, &path->state, TIMER_ADDR_CHASED);
}

/* The path is back at the load. */
static void path__close(const struct chase_path *path, struct chase *chase)
{
	bool chained = operand__gprs(chase->link) & path->chain;
	struct rule next = path->copy;

	if (!next.how)
		next = path__access(path, chase, chase->load, chase->link);
	if (next.how != TIMER_ADDR_CHASED || (!chained && (path->copy.how || path->guesses)))
		return;
	/* A search may end at the node, but it has looked at the node by then. */
	if (path->guesses && path->node.how == TIMER_ADDR_CHASED)
		next = path->node;
	else
		next.assumed = path->guesses;

	builder__add(chase->builder, path->when, next);
	chase->iterations++;
	chase->first = chase->builder->first;
	chase->end = chase->builder->end;
}

/* Follows the chain into a variable. Returns whether @insn loads it from there. */
static bool path__spill(struct chase_path *path, const struct machine_insn *insn,
			const struct operand *op)
{
	bool is_move = insn->op == INSN_MOVE && op->bits >= 32;
	u16 addr = x86_state__address(&path->state, insn, op);
	s64 distance;
	bool at_spill = formula__distance(path->state.formula, addr, path->spill, &distance) &&
			!distance;

	if (!(op->mem_op & PERF_MEM_OP_STORE))
		return is_move && at_spill;

	if (is_move && (insn->reads & path->chain) &&
	    !(operand__gprs(op) & path->chain))
		path->spill = addr;
	else if (at_spill)
		path->spill = TERM_UNKNOWN;
	return false;
}

static void path__run(struct chase_path *path, const struct chase *chase,
		      const struct machine_insn *insn)
{
	const struct operand *op = insn__memory_operand(insn, 0);
	bool chained = insn->reads & path->chain;
	bool reloads = op && path__spill(path, insn, op);

	if (op && (operand__gprs(op) & path->chain)) {
		chained = is_copy(chase, insn, op);
		if (chained && !path->copy.how)
			path->copy = path__access(path, chase, insn, op);
		if (!path->guesses && !path->node.how)
			path->node = path__access(path, chase, insn, op);
	}

	x86_state__step(&path->state, insn);
	if (chained || reloads)
		path->chain |= insn->writes;
	else
		path->chain &= ~insn->writes;
}

static void path__skip_call(struct chase_path *path)
{
	x86_state__skip_call(&path->state);
	path->chain &= ~ABI_RESULTS;
}

/* Sends the path one way at the branch @insn, which is taken if the term @taken says so. */
static void path__branch(struct chase_path *path, const struct machine_insn *insn, u16 taken,
			 bool takes)
{
	struct formula *formula = path->state.formula;

	path->offset = takes ? insn->target : insn__next(insn);
	if (taken != TERM_UNKNOWN)
		path->when = formula__both(formula, path->when,
					   takes ? taken : formula__not(formula, taken));
}

static bool path__is_hopeless(const struct chase_path *path, const struct chase *chase)
{
	return chase->steps > MAX_STEPS || chase->iterations == MAX_ITERATIONS ||
	       path->when == TERM_ZERO || path->guesses > chase->max_guesses ||
	       (path->guesses && !path->chain && path->spill == TERM_UNKNOWN);
}

static void follow(struct chase *chase, struct chase_path path)
{
	struct machine_insn insn;

	for (; !path__is_hopeless(&path, chase); chase->steps++) {
		u16 taken = TERM_UNKNOWN;
		enum flow flow;

		if (path.offset == chase->load->ip) {
			path__close(&path, chase);
			return;
		}
		if (!builder__decode(chase->builder, path.offset, &insn))
			return;

		flow = insn.flow;
		if (flow >= FLOW_COMPUTED)
			return;
		if (flow == FLOW_BRANCH)
			taken = x86_state__branches(&path.state, &insn);
		if (flow == FLOW_CALL)
			path__skip_call(&path);
		else
			path__run(&path, chase, &insn);
		path.guesses += flow == FLOW_CALL || (flow == FLOW_BRANCH && taken == TERM_UNKNOWN);
		path.offset = flow == FLOW_JUMP ? insn.target : insn__next(&insn);

		if (flow == FLOW_BRANCH) {
			/* Try the lower address first: loops jump back, and leave forwards. */
			bool backward = insn.target < path.offset;
			struct chase_path first = path;

			path__branch(&first, &insn, taken, backward);
			chase->steps++;
			follow(chase, first);
			path__branch(&path, &insn, taken, !backward);
		}
	}
}

void builder__add_chase(struct plan_builder *builder, u16 when, const struct machine_insn *load,
			bool hopeful)
{
	struct chase_path path = {
		.offset = builder->offset,
		.when = when,
		.state = builder->sampled,
		.chain = load->writes,
	};
	struct chase chase = {
		.builder = builder,
		.load = load,
		.link = insn__memory_operand(load, PERF_MEM_OP_LOAD),
		.max_guesses = hopeful ? MAX_GUESSES : 0,
		.first = builder->first,
		.end = builder->end,
	};
	unsigned int nr_terms = builder->formula.nr;

	if (!cfg__in_loop(builder->cfg, load->ip))
		return;
	follow(&chase, path);

	/* Code that led nowhere has no part in the plan. */
	builder->first = chase.first;
	builder->end = chase.end;
	if (!chase.iterations)
		builder->formula.nr = nr_terms;
}
