/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROW_INDEX_H
#define __PERF_MEMLOC_ROW_INDEX_H

#include <sys/types.h>
#include "memloc/model/key.h"

struct row;

/*
 * Finds rows by key. Rows lie all over the heap, so a report spends its time on
 * cache misses. Unlike those of util/hashmap, these can be started ahead of time.
 * All zeroes is an empty index.
 */
struct row_index {
	struct row_slot {
		u64		hash;
		struct row	*row;
	}	*slots;
	size_t	nr, size;
};

#define ROW_INDEX_LEAD	12

struct row *row_index__find(const struct row_index *index, const struct key *key);
int row_index__add(struct row_index *index, struct row *row);
/*
 * Fetches rows and their sets into the cache, for keys whose @nr hashes are known.
 * Call it for each @at from -ROW_INDEX_LEAD on, before that key is looked up.
 */
void row_index__prefetch(const struct row_index *index, const u64 *hashes, ssize_t at, ssize_t nr,
			 size_t row_size);
void row_index__clear(struct row_index *index);

#endif /* __PERF_MEMLOC_ROW_INDEX_H */
