// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/aggregate/pool.h"
#include "memloc/aggregate/row_index.h"
#include "memloc/model/key.h"

#define LINE_SIZE	64

/* The first slot from @at on that is free or has @hash. */
static struct row_slot *row_index__probe(const struct row_index *index, u64 hash, size_t at)
{
	struct row_slot *slot;

	do
		slot = &index->slots[at++ & (index->size - 1)];
	while (slot->row && slot->hash != hash);
	return slot;
}

/* The slot of @key, or the free one where it belongs. */
static struct row_slot *row_index__slot(const struct row_index *index, const void *key, u64 hash)
{
	struct row_slot *slot = row_index__probe(index, hash, hash);

	while (slot->row && !key__same_bytes(row__key(slot->row), key, index->type->key_size))
		slot = row_index__probe(index, hash, slot - index->slots + 1);
	return slot;
}

struct row *row_index__find(const struct row_index *index, const void *key)
{
	if (!index->size)
		return NULL;
	return row_index__slot(index, key, key__hash_bytes(key, index->type->key_size))->row;
}

static int row_index__grow(struct row_index *index)
{
	struct row_index larger = *index;

	larger.size = index->size * 2 ?: 64;
	larger.slots = pool__alloc(larger.size * sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	for (size_t i = 0; i < index->size; i++) {
		const struct row_slot *slot = &index->slots[i];

		if (slot->row)
			*row_index__slot(&larger, row__key(slot->row), slot->hash) = *slot;
	}
	row_index__clear(index);
	*index = larger;
	return 0;
}

int row_index__add(struct row_index *index, struct row *row)
{
	u64 hash = key__hash_bytes(row__key(row), index->type->key_size);

	if (index->nr >= index->size / 2 && row_index__grow(index))
		return -ENOMEM;
	*row_index__slot(index, row__key(row), hash) = (struct row_slot){ hash, row };
	index->nr++;
	return 0;
}

static void prefetch_bytes(const void *start, size_t size)
{
	for (uintptr_t at = (uintptr_t)start & -LINE_SIZE; at < (uintptr_t)start + size;
	     at += LINE_SIZE)
		__builtin_prefetch((void *)at, 1);
}

static void prefetch_set(const struct set *set)
{
	if (set__nr_slots(set) <= SET_SMALL)
		prefetch_bytes(set->slots, set__nr_slots(set) * set->member_size);
}

static const struct row *row_index__guess(const struct row_index *index, u64 hash)
{
	return row_index__probe(index, hash, hash)->row;
}

/* Three steps, each of which needs what the one before has asked for. */
void row_index__prefetch(const struct row_index *index, const u64 *hashes, ssize_t at, ssize_t nr)
{
	const ssize_t step = ROW_INDEX_LEAD / 3;
	const struct row *row;

	if (!index->size)
		return;
	at += ROW_INDEX_LEAD;
	if (at < nr)
		__builtin_prefetch(&index->slots[hashes[at] & (index->size - 1)]);

	at -= step;
	row = at >= 0 && at < nr ? row_index__guess(index, hashes[at]) : NULL;
	if (row)
		prefetch_bytes(row, index->type->size);

	at -= step;
	row = at >= 0 && at < nr ? row_index__guess(index, hashes[at]) : NULL;
	if (!row)
		return;
	prefetch_set(&row->counts.levels.set);
	for (size_t i = 0; i < index->type->nr_sets; i++)
		prefetch_set(row__set(row, index->type, i));
}

void row_index__clear(struct row_index *index)
{
	pool__free(index->slots, index->size * sizeof(*index->slots));
	*index = (struct row_index){ .type = index->type };
}
