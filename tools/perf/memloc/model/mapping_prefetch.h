/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_WARM_UP_H
#define __PERF_MEMLOC_WARM_UP_H

#include <stddef.h>
#include <linux/types.h>

struct regions;

#define WARM_UP_BATCH	32

struct process_address {
	u32	pid;
	u64	addr;
};

/* Brings into the cache what it takes to find the objects at @addresses. No result changes. */
void regions__warm_up(struct regions *regions,
		      const struct process_address addresses[WARM_UP_BATCH]);

#endif /* __PERF_MEMLOC_WARM_UP_H */
