// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/aggregate/arena.h"
#include "memloc/aggregate/row_index.h"

static void row_index__put(struct row_index *index, struct row_slot entry)
{
	size_t at = entry.hash;

	while (index->slots[at & (index->size - 1)].row)
		at++;
	index->slots[at & (index->size - 1)] = entry;
}

/* Each collision is a branch that the CPU guesses wrong, so spend memory while that is cheap. */
static bool row_index__is_full(const struct row_index *index)
{
	size_t slots_per_row = index->size < SZ_16K ? 8 : index->size < SZ_512K ? 4 : 2;

	return index->nr >= index->size / slots_per_row;
}

static int row_index__grow(struct row_index *index)
{
	struct row_index larger = *index;

	larger.size = index->size * 2 ?: 64;
	larger.slots = arena__alloc(larger.size * sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	for (size_t i = 0; i < index->size; i++) {
		if (index->slots[i].row)
			row_index__put(&larger, index->slots[i]);
	}
	row_index__clear(index);
	*index = larger;
	return 0;
}

int row_index__add(struct row_index *index, struct row *row)
{
	u64 hash = key__hash_bytes(row__key(row), index->type->key_size);

	if (row_index__is_full(index) && row_index__grow(index))
		return -ENOMEM;
	row_index__put(index, (struct row_slot){ hash, row });
	index->nr++;
	return 0;
}

void row_index__clear(struct row_index *index)
{
	arena__free(index->slots, index->size * sizeof(*index->slots));
	*index = (struct row_index){ .type = index->type };
}
