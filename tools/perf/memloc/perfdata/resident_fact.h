/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RESIDENT_FACT_H
#define __PERF_MEMLOC_RESIDENT_FACT_H

#include <linux/types.h>

#define RESIDENT_PROBES	256

/**
 * struct resident_fact - How much of a process was in memory, and which parts of one mapping.
 * @process: The bytes of its resident set.
 * @start: Where the mapping starts.
 * @stride: The size of each of its RESIDENT_PROBES parts, or 0 if there is no mapping.
 * @present: For each part, a bit that says whether one page of it was in memory.
 */
struct resident_fact {
	u64	process, start, stride;
	u64	present[RESIDENT_PROBES / 64];
};

/* Where part @i was probed. The golden ratio keeps that out of step with any layout. */
static inline u64 resident_fact__address(const struct resident_fact *fact, unsigned int i)
{
	return fact->start + i * fact->stride + fact->stride / 65536 * (u16)(i * 40503);
}

#endif /* __PERF_MEMLOC_RESIDENT_FACT_H */
