/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HARDWARE_H
#define __PERF_MEMLOC_HARDWARE_H

/* The facts about the recording machine's caches and pages. Each number is 0 if it is unknown. */

#include <stdbool.h>
#include <linux/types.h>

/* When memory gets transparent huge pages. Recordings hold these numbers. */
enum thp_mode {
	THP_UNKNOWN,
	THP_NEVER,
	THP_ON_ADVICE,
	THP_ALWAYS,
};

enum memory_level { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_DRAM, NR_LEVELS };

#define NR_CACHE_LEVELS	LEVEL_DRAM
/* The trial's buffer doubles from a size that fits every L1, up to 32M. */
#define SMALLEST_TRIAL	16384
#define NR_TRIAL_SIZES	12

/**
 * struct memory_speed - What one thread got from each level, in a trial apart from the run.
 * @latency: The picoseconds of a read whose address comes from the one before.
 * @bandwidth: The bytes per second of reading one word of each line, in order.
 * @overflows_at: For each cache, the smallest power of two of bytes that it mostly missed,
 *	or 0 if it missed none of the sizes.
 * @by_size: The latency of random reads over each size.
 * @all_threads: The bytes per second from DRAM with a thread on each CPU.
 */
struct memory_speed {
	u64	latency[NR_LEVELS], bandwidth[NR_LEVELS];
	u64	overflows_at[NR_CACHE_LEVELS];
	u64	by_size[NR_TRIAL_SIZES];
	u64	all_threads;
};

/**
 * struct hardware - The numbers of a FACT_HARDWARE.
 * @cache_size: The bytes of CPU 0's data caches. See model/caches.h for those to go by.
 * @unused: Room that older recordings filled with 1.
 * @l1_ways: How many lines one set of the L1 data cache holds.
 * @thp: The enum thp_mode of private memory.
 * @shmem_thp: That of shared anonymous memory, memfds and SysV segments.
 * @emulated: The CPU is QEMU's emulator.
 * @virtualized: There is a hypervisor, which may make up the sizes of the caches.
 * @speed: What was measured.
 */
struct hardware {
	u64			cache_size[NR_CACHE_LEVELS], unused;
	u64			l1_ways;
	u64			thp, shmem_thp;
	u64			emulated, virtualized;
	struct memory_speed	speed;
};

/**
 * struct cache_fact - The numbers of a FACT_CACHE. Its bytes list the CPUs, as in "0-3,8".
 * @level: The enum memory_level of one data cache.
 * @size: Its size in bytes.
 * @ways: How many lines one of its sets holds.
 */
struct cache_fact {
	u64	level, size, ways;
};

/**
 * struct page_size_fact - The numbers of a FACT_PAGE_SIZE, which has the time of a sample.
 * @addr: That sample's data address.
 * @size: The size of the page that mapped it a moment later.
 */
struct page_size_fact {
	u64	addr, size;
};

struct cpu_cache_level;

/* Describes one of perf's caches. Returns false if it holds no data, or lies beyond L3. */
bool cache_fact__init(struct cache_fact *fact, const struct cpu_cache_level *cache);

#endif /* __PERF_MEMLOC_HARDWARE_H */
