// SPDX-License-Identifier: GPL-2.0
/*
 * "a[i]->x" often loads x into the register that held a[i], and so loses its
 * address. The pointer is still in a[i], unless that was written to in the few
 * milliseconds since the sample. The proof is that x is what the register holds.
 *
 * A new pointer passes the proof too if its x is the same, as when every x is 1
 * or the object was copied. How often that happens to an instruction is measured:
 * some of its samples are reloaded once more, a round later. If one then passes
 * with another address, the instruction's addresses are not believed.
 */
#include <stdlib.h>
#include <linux/bitops.h>
#include "memloc/model/space.h"
#include "memloc/sampler/reload.h"
#include "memloc/sampler/remote.h"

/* An instruction is believed after this many rechecks. */
#define FIRST_RECHECKS	24
/*
 * Until this many, every sample is rechecked, and one that was fooled needs them
 * all. Whatever the rate of wrong addresses, under 0.3% of those written then are.
 */
#define ALL_RECHECKS	256
/* What is done for only a few samples is done for one in this many. */
#define FEW		8
/* A process that has no further use for the reloader is not waited for any longer. */
#define MAX_WAIT_ROUNDS	20

enum outcome {
	UNREADABLE,
	REFUTED,
	PROVEN,
};

static bool load(void *remote, u64 addr, void *value, size_t size)
{
	return remote__read(remote, addr, value, size) == size;
}

static void evaluation__init_remote(struct evaluation *evaluation, struct remote *remote,
				    const struct plan *plan, const struct registers *regs)
{
	evaluation__init(evaluation, plan->terms, plan->nr_terms, regs);
	evaluation->load = load;
	evaluation->context = remote;
}

static enum outcome reload(struct remote *remote, const struct plan *plan, const struct rule *rule,
			   const struct registers *regs, u64 *addr)
{
	struct evaluation evaluation;
	bool proven;

	evaluation__init_remote(&evaluation, remote, plan, regs);
	*addr = evaluation__value(&evaluation, rule->addr);
	proven = evaluation__value(&evaluation, rule->proof);
	return evaluation.failed ? UNREADABLE : proven ? PROVEN : REFUTED;
}

static void recheck__run(const struct recheck *recheck, struct remote *remote)
{
	struct reload_record *record = &recheck->plan->reloads;
	u64 addr;
	enum outcome outcome = reload(remote, recheck->plan, recheck->rule, &recheck->regs, &addr);

	if (outcome == PROVEN && addr != recheck->addr) {
		record->fooled = true;
		record->passed = 0;
	} else if (outcome != UNREADABLE && record->passed < ALL_RECHECKS) {
		record->passed++;
	}
}

static void reloader__recheck(struct reloader *reloader, struct remote *remote)
{
	for (unsigned int i = reloader->nr_rechecks; i--;) {
		struct recheck *recheck = &reloader->rechecks[i];

		if (recheck->space == remote->space->id && recheck->round != remote->round)
			recheck__run(recheck, remote);
		else if (recheck->round + MAX_WAIT_ROUNDS > remote->round)
			continue;
		plan__put(recheck->plan);
		*recheck = reloader->rechecks[--reloader->nr_rechecks];
	}
}

void reloader__exit(struct reloader *reloader)
{
	while (reloader->nr_rechecks)
		plan__put(reloader->rechecks[--reloader->nr_rechecks].plan);
}

/* Where the proof mostly fails, the times that it passes may be chance. */
static bool reload_record__is_bad(const struct reload_record *record)
{
	return hweight32(record->failures) > 16 ||
	       (record->fooled && record->passed < ALL_RECHECKS);
}

u64 reloader__address(struct reloader *reloader, struct remote *remote, struct plan *plan,
		      const struct rule *rule, const struct registers *regs)
{
	struct reload_record *record = &plan->reloads;
	bool one_of_few = ++record->samples % FEW == 0, proven;
	u64 addr;

	reloader__recheck(reloader, remote);
	if ((reload_record__is_bad(record) && !one_of_few) || remote__is_late(remote))
		return 0;

	proven = reload(remote, plan, rule, regs, &addr) == PROVEN;
	record->failures = record->failures << 1 | (proven ? 0 : 1);
	if (!proven)
		return 0;

	if ((record->passed < ALL_RECHECKS || one_of_few) && reloader->nr_rechecks < MAX_RECHECKS)
		reloader->rechecks[reloader->nr_rechecks++] = (struct recheck){
			.plan = plan__get(plan),
			.rule = rule,
			.regs = *regs,
			.space = remote->space->id,
			.round = remote->round,
			.addr = addr,
		};
	return record->passed >= FIRST_RECHECKS && !reload_record__is_bad(record) ? addr : 0;
}

/*
 * By now the function may have returned, and its stack may hold the program's data. So a
 * step must be the same in two rounds, and fit into the mapping of the address.
 */
s32 reload__step(struct remote *remote, struct plan *plan, const struct rule *rule,
		 const struct registers *regs, u64 addr)
{
	u64 stamp = remote->round ^ remote->space->id << 32 ^ (u64)rule->step << 52;
	struct step_record *last = &plan->steps;
	const struct mapping *mapping = space__find(remote->space, addr);

	if (last->stamp != stamp && !remote__is_late(remote)) {
		struct evaluation evaluation;
		s32 step;

		evaluation__init_remote(&evaluation, remote, plan, regs);
		step = evaluation__value(&evaluation, rule->step);
		*last = (struct step_record){ stamp, step,
					      step == last->step && !evaluation.failed };
	}
	return last->stamp == stamp && last->repeated && mapping &&
	       (u64)llabs(last->step) < mapping->end - mapping->start ? last->step : 0;
}
