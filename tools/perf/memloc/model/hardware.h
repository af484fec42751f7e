/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HARDWARE_H
#define __PERF_MEMLOC_HARDWARE_H

/* What a report must know of the recording machine's caches and pages, to estimate and advise. */

#include <linux/types.h>

struct cpu_cache_level;

/* When memory gets transparent huge pages. Recordings hold these numbers. */
enum thp_mode {
	THP_UNKNOWN,
	THP_NEVER,
	THP_ON_ADVICE,
	THP_ALWAYS,
};

/**
 * struct hardware - The numbers of a FACT_HARDWARE. Each is 0 if it is unknown.
 * @l1: The size of one L1 data cache, in bytes.
 * @l2: The size of one L2 cache.
 * @l3: The size of one L3 cache.
 * @nr_l3: How many L3 caches there are.
 * @l1_ways: How many lines one set of the L1 data cache holds.
 * @thp: The enum thp_mode of private memory.
 * @shmem_thp: That of shared anonymous memory, memfds and SysV segments.
 * @emulated: The CPU is QEMU's emulator.
 */
struct hardware {
	u64	l1, l2, l3, nr_l3;
	u64	l1_ways;
	u64	thp, shmem_thp;
	u64	emulated;
};

/**
 * struct page_size_fact - The numbers of a FACT_PAGE_SIZE, which has the time of a sample.
 * @addr: That sample's data address.
 * @size: The size of the page that mapped it a moment later.
 */
struct page_size_fact {
	u64	addr, size;
};

/* Sets the fields about caches. Of a hybrid CPU it takes the first kind of core. */
void hardware__set_caches(struct hardware *hardware, const struct cpu_cache_level *caches, int nr);

#endif /* __PERF_MEMLOC_HARDWARE_H */
