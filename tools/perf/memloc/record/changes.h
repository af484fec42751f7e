/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CHANGES_H
#define __PERF_MEMLOC_CHANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#define CHANGE_ANY_PID	((u32)-1)

enum change_kind {
	CHANGE_SEEN,
	CHANGE_FAULT,		/* at @start. It may have filled the pages around that too. */
	CHANGE_UNSEEN_FAULTS,	/* there were page faults, at addresses that were not watched */
};

/**
 * struct change - Something happened to a range of a process's addresses.
 * @pid: The process, or CHANGE_ANY_PID.
 * @kind: What is known of it.
 * @start: The range's first address.
 * @end: The first address after it.
 * @time: When, by the clock of the samples.
 */
struct change {
	u32			pid;
	enum change_kind	kind;
	u64			start, end;
	u64			time;
};

/**
 * struct changes - The recent changes.
 * @list: The changes, in no order.
 * @nr: How many there are.
 * @allocated: How many there is room for.
 * @collapsed: When small pages were last copied into a large one, in any process.
 * @merged: When a page was last replaced with an equal one, in any process.
 *
 * /proc shows the present, and a sample is of the past: what was read there holds
 * for the sample only if nothing changed in between.
 */
struct changes {
	struct change	*list;
	size_t		nr, allocated;
	u64		collapsed, merged;
};

int changes__add(struct changes *changes, u32 pid, u64 start, u64 end, u64 time);
int changes__add_fault(struct changes *changes, u32 pid, u64 addr, u64 time);
int changes__add_unseen_faults(struct changes *changes, u32 pid, u64 time);
bool changes__overlap(const struct changes *changes, u32 pid, u64 start, u64 end);
void changes__forget_until(struct changes *changes, u64 time);
void changes__exit(struct changes *changes);

#endif /* __PERF_MEMLOC_CHANGES_H */
