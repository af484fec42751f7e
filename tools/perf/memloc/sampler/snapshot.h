/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SNAPSHOT_H
#define __PERF_MEMLOC_SNAPSHOT_H

#include <stdbool.h>
#include <linux/types.h>
#include "memloc/perfdata/timer_sample.h"

struct mapping;
struct routine;

#define SNAPSHOT_PAGE	4096
#define SNAPSHOT_MARGIN	1024
#define SNAPSHOT_SIZE	(SNAPSHOT_PAGE + 2 * SNAPSHOT_MARGIN)
#define SNAPSHOT_LINE	32

/* A page of code in a process's memory, with the code around it. All zeros is empty. */
struct snapshot {
	struct routine	*routine;
	u64		start;
	u64		deadline;	/* of the round that had the last look */
	bool		late;		/* that look missed it */
	u64		looks;
	/* For each line, a bit for each look, the latest lowest: had it changed? */
	u64		history[SNAPSHOT_SIZE / SNAPSHOT_LINE];
};

bool read_process(u32 tid, u64 addr, void *buf, size_t size);

/*
 * Looks at the code around @ip, once in each round, which its @deadline tells.
 * Returns TIMER_ADDR_STALLED if the snapshot holds what ran at @ip, or the reason.
 */
enum timer_addr snapshot__look(struct snapshot *snapshot, const struct mapping *mapping, u32 tid,
			       u64 ip, u64 deadline);

#endif /* __PERF_MEMLOC_SNAPSHOT_H */
