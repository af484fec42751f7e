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

/* Instructions looked at for one sample, over all paths. */
#define MAX_STEPS	256
#define MAX_GUESSES	8

/**
 * struct chase - The search for the next round of a load.
 * @stop: The thread, which has just run the load.
 * @load: The instruction that overwrote its own address.
 * @link: The memory operand of @load.
 * @steps: How many instructions have been looked at, over all paths.
 * @max_guesses: How many guesses one path may make.
 */
struct chase {
	const struct stop		*stop;
	const struct x86_insn		*load;
	const ZydisDecodedOperand	*link;
	unsigned int			steps;
	unsigned int			max_guesses;
};

/**
 * struct spill - A variable in memory. Unoptimized code keeps "p" on the stack.
 * @addr: Its address.
 * @value: What was stored there, if @known.
 * @bits: Its width, or 0 if nothing that derives from the loaded value is stored.
 * @known: The registers told what was stored.
 */
struct spill {
	u64		addr, value;
	unsigned int	bits;
	bool		known;
};

/**
 * struct path - One way through the code ahead of the thread.
 * @ip: The address of the next instruction on this path.
 * @state: The registers before that instruction.
 * @chain: The registers that derive from the loaded value, a bit for each.
 * @spill: Where such a register was last stored.
 * @guesses: How many calls and undecided branches the path has passed.
 * @node: The first access through @chain, if it came before any guess.
 * @twin: The access of the load's next copy, if the loop is unrolled.
 */
struct path {
	u64			ip;
	struct x86_state	state;
	u32			chain;
	struct spill		spill;
	unsigned int		guesses;
	struct timer_access		node;
	struct timer_access		twin;
};

static bool is_twin(const struct chase *chase, const struct x86_insn *insn,
		    const ZydisDecodedOperand *op)
{
	return x86_insn__written(insn) &&
	       op->actions == chase->link->actions && op->size == chase->link->size &&
	       op->mem.disp.value == chase->link->mem.disp.value &&
	       op->mem.scale == chase->link->mem.scale;
}

static struct timer_access path__access(const struct path *path, const struct chase *chase,
					const struct x86_insn *insn)
{
	return insn_access(insn, &path->state, chase->stop->prefer, TIMER_ADDR_CHASED);
}

/* The path is back at the load. */
static bool path__close(const struct path *path, const struct chase *chase,
			struct timer_access *access)
{
	struct timer_access next = path->twin.how ? path->twin :
				   path__access(path, chase, chase->load);
	bool chained = x86_op__address_regs(chase->link) & path->chain;

	if (!next.addr || (!chained && (path->twin.how || path->guesses)))
		return false;
	/* A search may end at the node, but it has looked at the node by then. */
	*access = path->guesses && path->node.addr ? path->node : next;
	return true;
}

/* Follows the chain into a variable. Returns whether @insn loads it from there. */
static bool path__spill(struct path *path, const struct x86_insn *insn,
			const ZydisDecodedOperand *op)
{
	bool is_move = insn->info.mnemonic == ZYDIS_MNEMONIC_MOV && op->size >= 32;
	const ZydisDecodedOperand *source = &insn->ops[1];
	u64 addr;

	if (!x86_state__address(&path->state, insn, op, &addr))
		return false;
	if (!(x86_insn__mem_op(insn, op) & PERF_MEM_OP_STORE))
		return is_move && addr == path->spill.addr && op->size == path->spill.bits;

	if (is_move && source->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    (x86_insn__read(insn) & path->chain) && !(x86_op__address_regs(op) & path->chain)) {
		path->spill.known = x86_state__get(&path->state, source->reg.value,
						   &path->spill.value);
		path->spill.addr = addr;
		path->spill.bits = op->size;
	} else if (addr == path->spill.addr) {
		path->spill.bits = 0;
	}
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
			path->twin = path__access(path, chase, insn);
		if (!path->guesses && !path->node.how)
			path->node = path__access(path, chase, insn);
	}

	x86_state__step(&path->state, insn);
	if (reloads && path->spill.known)
		x86_state__set(&path->state, insn->ops[0].reg.value, path->spill.value);
	if (chained || reloads)
		path->chain |= x86_insn__written(insn);
	else
		path->chain &= ~x86_insn__written(insn);
}

/* Compiled code reads a register after a call only if the call keeps it, or returns in it. */
static void path__skip_call(struct path *path)
{
	u32 results = BIT(GPR_AX) | BIT(GPR_DX);

	path->state.known &= ~results;
	path->state.known_flags = 0;
	path->chain &= ~results;
}

static bool follow(struct chase *chase, struct path path, struct timer_access *access)
{
	const struct stop *stop = chase->stop;
	struct x86_insn insn;

	while (path.ip != chase->load->ip) {
		enum verdict taken = VERDICT_NO;
		enum flow flow;

		if (++chase->steps > MAX_STEPS ||
		    !routine__decode(stop->routine, stop->base, path.ip - stop->base, &insn))
			return false;

		flow = x86_insn__flow(&insn);
		if (flow == FLOW_BRANCH)
			taken = x86_state__branches(&path.state, &insn);
		if (flow == FLOW_AWAY || ((flow == FLOW_CALL || taken == VERDICT_UNKNOWN) &&
					  path.guesses++ == chase->max_guesses))
			return false;

		if (flow == FLOW_CALL)
			path__skip_call(&path);
		else
			path__run(&path, chase, &insn);
		path.ip = x86_insn__next(&insn);

		if (taken == VERDICT_UNKNOWN) {
			/* Try the lower address first: loops jump back, and leave forwards. */
			bool backward = x86_insn__target(&insn) < path.ip;
			struct path first = path;

			if (backward)
				first.ip = x86_insn__target(&insn);
			if (follow(chase, first, access))
				return true;
			taken = backward ? VERDICT_NO : VERDICT_YES;
		}
		if (flow == FLOW_JUMP || taken == VERDICT_YES)
			path.ip = x86_insn__target(&insn);
	}
	return path__close(&path, chase, access);
}

bool stop__chase(const struct stop *stop, const struct x86_insn *insn, bool hopeful,
		 struct timer_access *access)
{
	struct path path = {
		.ip = stop->ip,
		.state = stop->state,
		.chain = x86_insn__written(insn),
	};
	struct chase chase = {
		.stop = stop,
		.load = insn,
		.link = x86_insn__memory_operand(insn, stop->prefer),
		.max_guesses = hopeful ? MAX_GUESSES : 0,
	};

	return follow(&chase, path, access);
}
