/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRUNE_H
#define __PERF_MEMLOC_PRUNE_H

#include <stddef.h>
#include <linux/types.h>

struct machine;
struct spaces;

/* Drops ended processes and unmapped ranges, so that the recorder's memory stays level. */
struct pruner {
	u64		next;		/* by rdclock() */
	size_t		new_mappings;	/* the caller counts them */
	struct stale	*stale;
	size_t		nr_stale, allocated;
};

int pruner__run(struct pruner *pruner, struct spaces *spaces, struct machine *machine);
void pruner__exit(struct pruner *pruner);

#endif /* __PERF_MEMLOC_PRUNE_H */
