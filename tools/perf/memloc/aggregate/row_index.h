/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROW_INDEX_H
#define __PERF_MEMLOC_ROW_INDEX_H

#include "memloc/aggregate/row.h"

/**
 * struct row_index - Finds rows by key.
 * @type: The type of the rows. With this set and all else 0, the index is empty.
 * @slots: A hash table with linear probing, of each row with the hash of its key.
 * @nr: How many rows there are.
 * @size: How many slots there are.
 *
 * Rows lie all over the heap, so a report spends its time on cache misses.
 * Unlike those of util/hashmap, these can be prefetched.
 */
struct row_index {
	const struct row_type	*type;
	struct row_slot {
		u64		hash;
		struct row	*row;
	}			*slots;
	size_t			nr, size;
};

/* @key_size is that of the rows' type. Where it is a constant, this is much faster. */
static __always_inline struct row *row_index__find(const struct row_index *index, const void *key,
						   size_t key_size)
{
	u64 hash = key__hash_bytes(key, key_size);

	if (!index->size)
		return NULL;
	for (size_t at = hash;; at++) {
		const struct row_slot *slot = &index->slots[at & (index->size - 1)];

		if (!slot->row ||
		    (slot->hash == hash && key__same_bytes(row__key(slot->row), key, key_size)))
			return slot->row;
	}
}

/* The first row whose key has @hash from key__hash_bytes(), or NULL. No row is read for it. */
static inline struct row *row_index__guess(const struct row_index *index, u64 hash)
{
	for (size_t at = hash; index->size; at++) {
		const struct row_slot *slot = &index->slots[at & (index->size - 1)];

		if (!slot->row || slot->hash == hash)
			return slot->row;
	}
	return NULL;
}

/* The key of @row must be new. */
int row_index__add(struct row_index *index, struct row *row);
void row_index__clear(struct row_index *index);

#endif /* __PERF_MEMLOC_ROW_INDEX_H */
