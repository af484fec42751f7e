/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LOOKAHEAD_H
#define __PERF_MEMLOC_LOOKAHEAD_H

/*
 * Software-pipelined prefetching. To count an access takes three dependent cache misses:
 * the slot in the index, the row, and the row's members. So each is prefetched in a stage
 * of its own, while earlier accesses are counted. None of this changes a result.
 */

#include <sys/types.h>
#include "memloc/aggregate/rows.h"

/* How many accesses lie between two steps, and between the first step and the counting. */
#define LOOKAHEAD_STEP	8
#define LOOKAHEAD	(3 * LOOKAHEAD_STEP)
#define LOOKAHEAD_RING	32

/* Up to this many rows and members fit in the core's own caches, and need no prefetching. */
#define CACHED_CELLS	2000

/**
 * struct lookahead - Fetches what some accesses will need of their rows.
 * @rows: The rows.
 * @accesses: The accesses.
 * @nr: How many those are.
 * @hashes: The hashes of the keys that are under way, by the index of their access.
 */
struct lookahead {
	const struct rows	*rows;
	const struct access	*accesses;
	size_t			nr;
	u64			hashes[LOOKAHEAD_RING];
};

static inline bool lookahead__pays(const struct rows *rows)
{
	return rows->nr_cells + rows->nr_site_parts > CACHED_CELLS;
}

/*
 * The steps. For each @at from -LOOKAHEAD on, take all three before that access is counted.
 * This first one needs key__hash_bytes() of the key of the access at @at + LOOKAHEAD.
 */
static inline void lookahead__slot(struct lookahead *ahead, ssize_t at, u64 hash)
{
	const struct row_index *index = &ahead->rows->index;

	ahead->hashes[(size_t)(at + LOOKAHEAD) % LOOKAHEAD_RING] = hash;
	if (index->size)
		prefetch_bytes(&index->slots[hash & (index->size - 1)], 1);
}

static inline const struct row *lookahead__guess(const struct lookahead *ahead, size_t index)
{
	return row_index__guess(&ahead->rows->index, ahead->hashes[index % LOOKAHEAD_RING]);
}

static inline void lookahead__row(const struct lookahead *ahead, ssize_t at)
{
	size_t index = at + 2 * LOOKAHEAD_STEP;
	const struct row *row = index < ahead->nr ? lookahead__guess(ahead, index) : NULL;

	if (row)
		prefetch_bytes(row, ahead->rows->index.type->size);
}

/*
 * Fetches the members that all rows have. Returns the access whose turn that is, or NULL, and
 * sets @row to what is likely its row, or to NULL. The caller fetches the rest.
 */
static inline const struct access *lookahead__members(const struct lookahead *ahead, ssize_t at,
						      const struct row **row)
{
	size_t index = at + LOOKAHEAD_STEP;

	if (index >= ahead->nr)
		return NULL;
	*row = lookahead__guess(ahead, index);
	if (*row) {
		set__prefetch(&(*row)->counts.levels, ahead->accesses[index].level);
		set__prefetch(&(*row)->counts.sites, ahead->accesses[index].site);
	}
	return &ahead->accesses[index];
}

/* These two fetch what rows__admit() and rows__admit_member() need, from the same arguments. */
#define rows__prefetch_sketch(rows, hash) ({				\
	if (rows__are_full(rows))					\
		sketch__prefetch(&(rows)->row_sketch, hash);		\
})

#define rows__prefetch_member(rows, s, k, hash) ({			\
	set__prefetch(s, k);						\
	if (rows__set_is_full(rows, &(s)->set))				\
		sketch__prefetch(&(rows)->member_sketch, hash);		\
})

#endif /* __PERF_MEMLOC_LOOKAHEAD_H */
