/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PLANNER_H
#define __PERF_MEMLOC_PLANNER_H

#include <stddef.h>
#include <linux/types.h>

struct plan;
struct cfg;

/**
 * struct planner - A piece of code, with a plan for each instruction that samples have hit.
 * @cfg: The code, which the planner owns. NULL if there is none.
 * @plans: For each few bytes of the code, a list of the plans there. Unlike a hash table,
 *	this costs one cache miss, and never has to grow. NULL until there is a plan.
 * @size: About how many bytes both take.
 * @total: A sum over many planners, which has @size in it.
 */
struct planner {
	struct cfg	*cfg;
	struct plan	**plans;
	size_t		size;
	size_t		*total;
};

void planner__init(struct planner *planner, struct cfg *cfg, size_t *total);
/* Also takes a planner that is all zeros, and leaves it so. */
void planner__exit(struct planner *planner);

/* Outdates the plans, after more ways into the code have become known. */
void planner__start_over(struct planner *planner);
/* The plan belongs to the planner. NULL if memory is short. */
struct plan *planner__plan(struct planner *planner, u32 offset);

#endif /* __PERF_MEMLOC_PLANNER_H */
