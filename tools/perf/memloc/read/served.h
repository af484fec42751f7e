/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SERVED_H
#define __PERF_MEMLOC_SERVED_H

/* Where PEBS, IBS or SPE found the data of an access. */

#include <stdbool.h>
#include <stddef.h>
#include <linux/perf_event.h>
#include <linux/types.h>

/* Those from SERVED_L2_MISS_BUFFER on are beyond L2. */
enum served {
	SERVED_UNKNOWN,
	SERVED_L1,
	SERVED_FILL_BUFFER,	/* the line was on its way to L1 already, from anywhere */
	SERVED_L2,
	SERVED_L2_MISS_BUFFER,	/* it was on its way to L2, from L3 or from memory */
	SERVED_L3,
	SERVED_DRAM,
	SERVED_UNCACHED,
	SERVED_CONTENDED,	/* another core had modified it */
	SERVED_MAX,
};

/**
 * struct served_count - The samples that one level served.
 * @period: The sum of their periods.
 * @cycles: The sum of their latencies.
 * @timed: How many have a latency.
 */
struct served_count {
	u64	period, cycles, timed;
};

/* The bits of @data_src that say where the data was, or 0 if none does. */
u64 data_src__level(union perf_mem_data_src data_src);
enum served data_src__served(union perf_mem_data_src data_src, bool is_ibs);

/* A key for JSON, such as "fill_buffer". */
const char *served__name(enum served served);
/* Such as "L3 hit", for data_src__level(). It is in @name, or NULL for 0 or with no memory. */
const char *level__name(u64 level, char *name, size_t size);
/* Plainer words for people than that name, or NULL. */
const char *level__label(u64 level);

#endif /* __PERF_MEMLOC_SERVED_H */
