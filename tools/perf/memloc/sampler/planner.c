// SPDX-License-Identifier: GPL-2.0
/* Keeps the plans of one routine, so that each is worked out once. */
#include "memloc/model/number_map.h"
#include "memloc/sampler/planner.h"
#include "memloc/sampler/x86/plan.h"
#include "memloc/sampler/x86/routine.h"

static void planner__resize(struct planner *planner, size_t size)
{
	*planner->total += size - planner->size;
	planner->size = size;
}

static size_t routine__size(const struct routine *routine)
{
	return 2 * routine->size + routine->nr_jumps * sizeof(struct jump) +
	       routine->allocated_references * sizeof(struct reference);
}

void planner__init(struct planner *planner, struct routine *routine, size_t *total)
{
	*planner = (struct planner){ .routine = routine, .total = total };
	number_map__init(&planner->plans);
	planner__resize(planner, routine__size(routine));
}

void planner__start_over(struct planner *planner)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&planner->plans), entry, bucket) {
		((struct plan *)entry->pvalue)->routine = NULL;
		plan__put(entry->pvalue);
	}
	hashmap__clear(&planner->plans);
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
	struct plan *plan;

	if (hashmap__find(&planner->plans, offset, &plan))
		return plan;
	plan = plan__new(planner->routine, offset);
	if (!plan || hashmap__add(&planner->plans, offset, plan)) {
		plan__put(plan);
		return NULL;
	}
	planner__resize(planner, planner->size + plan__size(plan));
	return plan;
}
