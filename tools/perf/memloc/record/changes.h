/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CHANGES_H
#define __PERF_MEMLOC_CHANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#define CHANGE_ANY_PID	((u32)-1)

/* Something happened to a range of a process's addresses. */
struct change {
	u32 pid;
	u64 start, end;
	u64 time;
};

/*
 * The recent changes. /proc shows the present, and a sample is of the past:
 * what was read there holds for the sample only if nothing changed in between.
 */
struct changes {
	struct change	*list;
	size_t		nr, allocated;
};

int changes__add(struct changes *changes, u32 pid, u64 start, u64 end, u64 time);
bool changes__overlap(const struct changes *changes, u32 pid, u64 start, u64 end);
void changes__forget_until(struct changes *changes, u64 time);
void changes__exit(struct changes *changes);

#endif /* __PERF_MEMLOC_CHANGES_H */
