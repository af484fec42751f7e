/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BLOCK_H
#define __PERF_MEMLOC_BLOCK_H

#include <linux/types.h>

struct alloc_site;

/**
 * struct block - Memory that one call of malloc(), mmap() or their kin returned.
 * @start: Its address.
 * @size: The size that was asked for.
 * @site: Where it was allocated; see names/alloc_site.h. NULL stands for no block.
 *
 * There can be as many blocks as samples, so whoever needs one later keeps a copy.
 */
struct block {
	u64			start, size;
	struct alloc_site	*site;
};

#endif /* __PERF_MEMLOC_BLOCK_H */
