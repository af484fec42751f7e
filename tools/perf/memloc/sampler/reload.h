/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RELOAD_H
#define __PERF_MEMLOC_RELOAD_H

#include "memloc/sampler/x86/plan.h"

struct remote;

#define MAX_RECHECKS	128

/**
 * struct recheck - A sample whose address is to be reloaded again in a later round.
 * @plan: The plan of its instruction, to which this holds a reference.
 * @rule: The rule that applied.
 * @regs: Its registers.
 * @space: The id of its process's space.
 * @round: The round in which its address was first reloaded.
 * @addr: That address.
 */
struct recheck {
	struct plan		*plan;
	const struct rule	*rule;
	struct registers	regs;
	u64			space;
	u64			round;
	u64			addr;
};

/**
 * struct reloader - Recovers addresses from the processes' memory. It starts as zeros.
 * @nr_rechecks: How many rechecks are waiting.
 * @rechecks: Those, in no order.
 */
struct reloader {
	unsigned int	nr_rechecks;
	struct recheck	rechecks[MAX_RECHECKS];
};

void reloader__exit(struct reloader *reloader);

/* The address by a TIMER_ADDR_RELOADED @rule of @plan, or 0 if it is not certain. */
u64 reloader__address(struct reloader *reloader, struct remote *remote, struct plan *plan,
		      const struct rule *rule, const struct registers *regs);

/* The step by a @rule whose term for it reads memory, or 0 if it is not certain. */
s32 reload__step(struct remote *remote, struct plan *plan, const struct rule *rule,
		 const struct registers *regs, u64 addr);

#endif /* __PERF_MEMLOC_RELOAD_H */
