// SPDX-License-Identifier: GPL-2.0
/*
 * "p = p->next" loses the address that it waited for. The value that it loaded
 * is the address of its next round, though, which lies in the same structure.
 * This file runs ahead of the thread to find that round.
 *
 * It insists on a loop: a plain "a->b->c" also loses an address, and its next
 * access is to another object.
 */
#include <string.h>
#include "memloc/sampler/access.h"

/* Instructions looked at for one sample, over all paths. */
#define MAX_STEPS	256
#define MAX_GUESSES	3

struct chase {
	const struct stop	*stop;
	const struct x86_insn	*load;
	u32			loaded;		/* the registers that the load writes */
	unsigned int		steps;
	unsigned int		max_guesses;
};

/* One path through the code ahead. */
struct path {
	u64			ip;
	struct x86_state	state;
	unsigned int		guesses;	/* branches that the registers did not decide */
	bool			rewritten;	/* another instruction wrote a loaded register */
	struct access		node;		/* the first sure access through the loaded value */
	struct access		twin;		/* of the next copy, in an unrolled loop */
};

static bool is_twin(const struct x86_insn *a, const struct x86_insn *b)
{
	return a->info.length == b->info.length && !memcmp(a->bytes, b->bytes, a->info.length);
}

static bool accesses_through(const struct x86_insn *insn, u32 regs)
{
	x86_insn__for_each_op(insn, op) {
		if (x86_insn__mem_op(insn, op) && (x86_op__address_regs(op) & regs))
			return true;
	}
	return false;
}

static struct access path__access(const struct path *path, const struct chase *chase,
				  const struct x86_insn *insn)
{
	return insn_access(insn, &path->state, chase->stop->prefer, TIMER_ADDR_CHASED);
}

/* The path is back at the load. */
static bool path__close(const struct path *path, const struct chase *chase, struct access *access)
{
	struct access next = path->twin.how ? path->twin : path__access(path, chase, chase->load);

	if (!next.addr || (path->twin.how && path->rewritten))
		return false;
	/* A search may end at the node, but it has looked at the node by then. */
	*access = path->guesses && path->node.addr ? path->node : next;
	return true;
}

static void path__run(struct path *path, const struct chase *chase, const struct x86_insn *insn)
{
	if (is_twin(insn, chase->load)) {
		if (!path->twin.how)
			path->twin = path__access(path, chase, insn);
	} else {
		if (!path->guesses && !path->node.how && !path->twin.how && !path->rewritten &&
		    accesses_through(insn, chase->loaded))
			path->node = path__access(path, chase, insn);
		path->rewritten |= !!(x86_insn__written(insn) & chase->loaded);
	}
	x86_state__step(&path->state, insn);
	path->ip = x86_insn__next(insn);
}

static bool follow(struct chase *chase, struct path path, struct access *access)
{
	const struct stop *stop = chase->stop;
	struct x86_insn insn;

	while (path.ip != chase->load->ip) {
		enum verdict taken = VERDICT_NO;

		if (++chase->steps > MAX_STEPS ||
		    !routine__decode(stop->routine, stop->base, path.ip - stop->base, &insn))
			return false;

		switch (x86_insn__flow(&insn)) {
		case FLOW_NEXT:
			break;
		case FLOW_BRANCH:
			taken = x86_state__branches(&path.state, &insn);
			break;
		case FLOW_JUMP:
			taken = VERDICT_YES;
			break;
		default:
			return false;
		}
		path__run(&path, chase, &insn);

		if (taken == VERDICT_UNKNOWN) {
			/* Try the lower address first: loops jump back, and leave forwards. */
			struct path first = path;
			bool backward = x86_insn__target(&insn) < path.ip;

			if (path.guesses == chase->max_guesses)
				return false;
			first.guesses = ++path.guesses;
			if (backward)
				first.ip = x86_insn__target(&insn);
			if (follow(chase, first, access))
				return true;
			taken = backward ? VERDICT_NO : VERDICT_YES;
		}
		if (taken == VERDICT_YES)
			path.ip = x86_insn__target(&insn);
	}
	return path__close(&path, chase, access);
}

bool stop__chase(const struct stop *stop, const struct x86_insn *insn, bool hopeful,
		 struct access *access)
{
	struct chase chase = {
		.stop = stop,
		.load = insn,
		.loaded = x86_insn__written(insn),
		.max_guesses = hopeful ? MAX_GUESSES : 0,
	};

	return follow(&chase, (struct path){ .ip = stop->ip, .state = stop->state }, access);
}
