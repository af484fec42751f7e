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

/**
 * struct snapshot - A page of code in a process's memory. All zeros is an empty one.
 * @routine: The page and its margins, as the last look found them.
 * @start: The address of the first byte of @routine.
 * @deadline: The deadline of the round that took the last look.
 * @late: The last look came after that deadline.
 * @looks: How many looks have been taken.
 * @history: For each line of code, a bit for each look, which is set if the
 *	line had changed. The latest look has the lowest bit.
 */
struct snapshot {
	struct routine	*routine;
	u64		start;
	u64		deadline;
	bool		late;
	u64		looks;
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
