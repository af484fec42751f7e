/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BY_SET_H
#define __PERF_MEMLOC_BY_SET_H

#include <linux/log2.h>
#include "util/env.h"
#include "memloc/aggregate/space_saving.h"
#include "memloc/views/objects.h"
#include "memloc/views/view.h"

#define MAX_CACHES		8

/* All caches of one level and geometry. A hybrid CPU has several for a level. */
struct cache {
	const struct cpu_cache_level	*geometry;
	struct perf_cpu_map		*cpus;
	bool				is_hybrid;	/* its level has other geometries too */
	char				name[16];
	u64				samples, colours;
	u64				unplaced;	/* samples with no physical address */
	bool				is_counted, needs_phys;
	struct cache_part		**sets;		/* by number, or NULL while unused */
};

struct cache_list {
	struct cache		cache[MAX_CACHES];
	int			nr;
	const struct cache	*largest;	/* of those that are counted */
};

/**
 * struct cache_part - A set of a cache, or in the companion's table one of its colours.
 * @row: Its samples.
 * @key: The cache, and the number of the set or colour.
 * @sets: The objects that lie there.
 * @main: An object that has most of its samples, if any has.
 * @votes: By how many samples that object leads.
 * @excess: At the end, the samples on the lines that do not fit the set's ways.
 * @lines: The samples on its busiest lines, of all events, since those all fill the one cache.
 */
struct cache_part {
	struct row			row;
	struct part_key {
		const struct cache	*cache;
		u64			number;
	}				key;
	struct {
		struct object_uses	objects;
	}				sets;
	const struct object		*main;
	u64				votes;
	u64				excess;
	struct space_saving		lines;
};

static inline bool cache__is_approximate(const struct cache *cache)
{
	return cache->geometry->level >= 3 || !is_power_of_2(cache->geometry->sets);
}

#endif /* __PERF_MEMLOC_BY_SET_H */
