/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROW_INDEX_H
#define __PERF_MEMLOC_ROW_INDEX_H

#include <sys/types.h>
#include "memloc/aggregate/row.h"

/**
 * struct row_index - Finds rows by key.
 * @type: The type of the rows. With this set and all else 0, the index is empty.
 * @slots: A hash table of each row with the hash of its key.
 * @nr: How many rows there are.
 * @size: How many slots there are.
 *
 * Rows lie all over the heap, so a report spends its time on cache misses.
 * Unlike those of util/hashmap, these can be started ahead of time.
 */
struct row_index {
	const struct row_type	*type;
	struct row_slot {
		u64		hash;
		struct row	*row;
	}			*slots;
	size_t			nr, size;
};

#define ROW_INDEX_LEAD	12

struct row *row_index__find(const struct row_index *index, const void *key);
int row_index__add(struct row_index *index, struct row *row);
/*
 * Fetches rows and their sets into the cache, for keys whose @nr hashes are known
 * from key__hash_bytes(). Call it for each @at from -ROW_INDEX_LEAD on, before that
 * key is looked up.
 */
void row_index__prefetch(const struct row_index *index, const u64 *hashes, ssize_t at, ssize_t nr);
void row_index__clear(struct row_index *index);

#endif /* __PERF_MEMLOC_ROW_INDEX_H */
