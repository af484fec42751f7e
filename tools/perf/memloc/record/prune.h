/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRUNE_H
#define __PERF_MEMLOC_PRUNE_H

#include <stddef.h>
#include <linux/types.h>

struct machine;
struct spaces;

/**
 * struct pruner - Drops ended processes and unmapped ranges, so that memory use stays level.
 * @next: The time of the next run, by rdclock().
 * @new_mappings: How many mappings were made since /proc was last compared with the
 *	known ones. The caller counts them.
 * @stale: What the last run found to be gone, and the next will drop.
 * @nr_stale: How many entries it has.
 * @allocated: How many it has room for.
 */
struct pruner {
	u64		next;
	size_t		new_mappings;
	struct stale	*stale;
	size_t		nr_stale, allocated;
};

int pruner__run(struct pruner *pruner, struct spaces *spaces, struct machine *machine);
void pruner__exit(struct pruner *pruner);

#endif /* __PERF_MEMLOC_PRUNE_H */
