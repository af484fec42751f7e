/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MAPPING_PREFETCH_H
#define __PERF_MEMLOC_MAPPING_PREFETCH_H

#include <stddef.h>
#include <linux/types.h>

struct regions;

#define PREFETCH_GROUP	32

struct process_address {
	u32	pid;
	u64	addr;
};

/* Brings into the cache what it takes to find the objects at @addresses. No result changes. */
void regions__prefetch(struct regions *regions,
		       const struct process_address addresses[PREFETCH_GROUP]);

#endif /* __PERF_MEMLOC_MAPPING_PREFETCH_H */
