// SPDX-License-Identifier: GPL-2.0
/* Keeps the plans of one piece of code, so that each is worked out once. */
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

static size_t cfg__nr_lists(const struct cfg *cfg)
{
	return cfg->ranges->size / BYTES_PER_LIST + 1;
}

static size_t cfg__size(const struct cfg *cfg)
{
	return cfg->ranges->size + cfg__nr_lists(cfg) * sizeof(struct plan *) +
	       cfg->nr_nodes * sizeof(struct cfg_node) + cfg->nr_edges * sizeof(struct cfg_edge) +
	       cfg->allocated_references * sizeof(struct reference);
}

void planner__init(struct planner *planner, struct cfg *cfg, size_t *total)
{
	*planner = (struct planner){ .cfg = cfg, .total = total };
	planner__resize(planner, cfg__size(cfg));
}

void planner__start_over(struct planner *planner)
{
	for (size_t i = 0; planner->plans && i < cfg__nr_lists(planner->cfg); i++) {
		for (struct plan *plan = planner->plans[i], *next; plan; plan = next) {
			next = plan->next;
			plan->cfg = NULL;
			plan__put(plan);
		}
	}
	zfree(&planner->plans);
	planner__resize(planner, cfg__size(planner->cfg));
}

void planner__exit(struct planner *planner)
{
	if (!planner->cfg)
		return;
	planner__start_over(planner);
	planner__resize(planner, 0);
	cfg__delete(planner->cfg);
	*planner = (struct planner){};
}

struct plan *planner__plan(struct planner *planner, u32 offset)
{
	struct plan **list, *plan;

	if (!planner->plans)
		planner->plans = calloc(cfg__nr_lists(planner->cfg), sizeof(plan));
	if (!planner->plans)
		return NULL;
	list = &planner->plans[min_t(size_t, offset, planner->cfg->ranges->size) / BYTES_PER_LIST];
	for (plan = *list; plan; plan = plan->next) {
		if (plan->offset == offset)
			return plan;
	}

	plan = plan__new(planner->cfg, offset);
	if (!plan)
		return NULL;
	plan->next = *list;
	*list = plan;
	planner__resize(planner, planner->size + plan__size(plan));
	return plan;
}
