/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BLOCK_H
#define __PERF_MEMLOC_BLOCK_H

#include <linux/types.h>

struct alloc_site;

/**
 * struct block - Memory that one call of malloc(), mmap() or their kin returned.
 * @start: Its address.
 * @size: The size that was asked for.
 * @site: Where it was allocated; see names/alloc_site.h.
 * @pid: The process that has it.
 *
 * Blocks that follow each other in time and agree in all of this are one struct.
 */
struct block {
	u64			start, size;
	struct alloc_site	*site;
	u32			pid;
};

#endif /* __PERF_MEMLOC_BLOCK_H */
