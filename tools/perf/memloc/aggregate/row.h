/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROW_H
#define __PERF_MEMLOC_ROW_H

/*
 * A row counts the samples that have one key: those on one page, for example.
 * Its type is a struct of the user's, which starts with a struct row and then a
 * field named "key". The key must have no padding. If it has sets, they are all
 * in a field named "sets". Any further fields start as 0.
 *
 *	struct page {
 *		struct row		row;
 *		struct span_key		key;
 *		struct {
 *			struct users	users;
 *		} sets;
 *	};
 */

#include "memloc/aggregate/set.h"
#include "memloc/aggregate/sketch.h"

struct source;
struct access_site;

/* The samples that the hardware found in one cache or memory; the key is access->level. */
struct level_count {
	struct member	member;
	u64		key;
};

DECLARE_SET(level_counts, struct level_count);

/* A row's part of an access site. Its member counts periods, not samples. */
struct site_part {
	struct member		member;
	const struct access_site	*key;
};

DECLARE_SET(site_parts, struct site_part);

/**
 * struct counts - What one event saw of one row. Different events are never added up.
 * @next: The counts of another event, or NULL.
 * @source: The event. It is NULL in a row with no samples.
 * @samples: How many samples there were.
 * @unaddressed: How many of them have no data address.
 * @loads: How many of them read.
 * @stores: How many of them wrote.
 * @weight: The sum of their weights, which are latencies.
 * @weighed: How many have a weight. IBS gives one only to a load that misses L1.
 * @period: The sum of their periods: nanoseconds, for the timer.
 * @hitm: How many found their line modified in another core's cache.
 * @levels: Where the hardware found their data.
 * @sites: The access sites that they belong to, if the rows follow access sites.
 */
struct counts {
	struct counts		*next;
	const struct source	*source;
	u64			samples, unaddressed, loads, stores, weight, weighed, period, hitm;
	struct level_counts	levels;
	struct site_parts	sites;
};

/* For the timer, the nanoseconds from one sample to the next. There must be a sample. */
static inline double counts__mean_period(const struct counts *counts)
{
	return (double)counts->period / counts->samples;
}

/**
 * struct row - What all rows have.
 * @counts: The first in the list of each event's counts.
 * @next: The row that was made before this one.
 * @ahead: One that was made some more before, which a walk prefetches: a jump pointer.
 * @serial: How many rows were made before this one.
 * @admission: How it was admitted. Until the rows are full, with weight 1 and nothing missed.
 * @rank: A row of higher rank is listed first, whatever its samples.
 */
struct row {
	struct counts		counts;
	struct row		*next, *ahead;
	u64			serial;
	struct admission	admission;
	int			rank;
};

/**
 * struct row_type - The layout of a user's row. ROW_TYPE() and its kin fill it in.
 * @size: The size of the whole row.
 * @key_size: The size of its key.
 * @sets: The offset of its first set.
 * @nr_sets: How many sets it has.
 */
struct row_type {
	size_t	size, key_size;
	size_t	sets, nr_sets;
};

#define __ROW_TYPE(_row, first_set, nr) {						\
	.size = sizeof(_row),								\
	.key_size = BUILD_BUG_ON_ZERO(offsetof(_row, key) != sizeof(struct row)) +	\
		    sizeof(((_row *)NULL)->key),					\
	.sets = first_set,								\
	.nr_sets = nr,									\
}

#define ROW_TYPE(_row) \
	__ROW_TYPE(_row, 0, 0)
#define ROW_TYPE_WITH_SETS(_row) \
	__ROW_TYPE(_row, offsetof(_row, sets), sizeof(((_row *)NULL)->sets) / sizeof(struct set))

static inline const void *row__key(const struct row *row)
{
	return row + 1;
}

static inline struct set *row__set(const struct row *row, const struct row_type *type, size_t index)
{
	struct set *first = (void *)row + type->sets;

	return first + index;
}

#endif /* __PERF_MEMLOC_ROW_H */
