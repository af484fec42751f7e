/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ZONE_H
#define __PERF_MEMLOC_ZONE_H

#include <stddef.h>
#include <linux/types.h>

/* Fewer sampled lines than this say nothing of how they lie, and stay in one zone. */
#define ZONE_MIN_SEEN	4

/**
 * struct zone - A range of cache lines, over which the sampled ones are spread evenly.
 * @lines: How many lines it has.
 * @seen: How many of them have a sample. They follow those of the zone before.
 */
struct zone {
	u64	lines;
	size_t	seen;
};

/* Zones in the order of their addresses. All zeroes is an empty list. Free @all. */
struct zones {
	struct zone	*all;
	size_t		nr, allocated;
};

/*
 * Appends the zones that the lines from @start up to @end make. Of those lines, the @nr in
 * @seen have a sample. They are distinct and ascend. Returns 0 or -ENOMEM.
 */
int zones__add(struct zones *zones, u64 start, u64 end, const u64 *seen, size_t nr);

#endif /* __PERF_MEMLOC_ZONE_H */
