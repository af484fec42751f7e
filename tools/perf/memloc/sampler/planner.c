// SPDX-License-Identifier: GPL-2.0
/* Keeps the plans of one routine, so that each is worked out once. */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "memloc/code/cfg.h"
#include "memloc/sampler/planner.h"
#include "memloc/sampler/x86/plan.h"

#define BYTES_PER_LIST	8

static void planner__resize(struct planner *planner, size_t size)
{
	*planner->total += size - planner->size;
	planner->size = size;
}

static size_t routine__nr_lists(const struct routine *routine)
{
	return routine->size / BYTES_PER_LIST + 1;
}

static size_t routine__size(const struct routine *routine)
{
	return 2 * routine->size + routine__nr_lists(routine) * sizeof(struct plan *) +
	       routine->nr_jumps * sizeof(struct jump) +
	       routine->allocated_references * sizeof(struct reference);
}

void planner__init(struct planner *planner, struct routine *routine, size_t *total)
{
	*planner = (struct planner){ .routine = routine, .total = total };
	planner__resize(planner, routine__size(routine));
}

void planner__start_over(struct planner *planner)
{
	for (size_t i = 0; planner->plans && i < routine__nr_lists(planner->routine); i++) {
		for (struct plan *plan = planner->plans[i], *next; plan; plan = next) {
			next = plan->next;
			plan->routine = NULL;
			plan__put(plan);
		}
	}
	zfree(&planner->plans);
	planner__resize(planner, routine__size(planner->routine));
}

void planner__exit(struct planner *planner)
{
	if (!planner->routine)
		return;
	planner__start_over(planner);
	planner__resize(planner, 0);
	routine__delete(planner->routine);
	*planner = (struct planner){};
}

struct plan *planner__plan(struct planner *planner, u32 offset)
{
	struct plan **list, *plan;

	if (!planner->plans)
		planner->plans = calloc(routine__nr_lists(planner->routine), sizeof(plan));
	if (!planner->plans)
		return NULL;
	list = &planner->plans[min(offset, planner->routine->size) / BYTES_PER_LIST];
	for (plan = *list; plan; plan = plan->next) {
		if (plan->offset == offset)
			return plan;
	}

	plan = plan__new(planner->routine, offset);
	if (!plan)
		return NULL;
	plan->next = *list;
	*list = plan;
	planner__resize(planner, planner->size + plan__size(plan));
	return plan;
}
