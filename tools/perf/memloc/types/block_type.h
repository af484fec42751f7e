/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BLOCK_TYPE_H
#define __PERF_MEMLOC_BLOCK_TYPE_H

#include "memloc/model/block.h"
#include "memloc/types/typed_access.h"

/**
 * struct block_type - What the blocks of one allocation site hold.
 * @type: The struct at their start, or NULL.
 * @is_declared: The allocating code says so. Otherwise only accesses have.
 * @votes: How many accesses have shown @type at its place.
 * @is_array: One of them lay beyond the first object.
 * @is_refuted: An access has shown something else, so the site says nothing.
 * @nr_calls: How many of the site's calls were common to its stacks when it was looked at.
 */
struct block_type {
	struct type	*type;
	bool		is_declared;
	u32		votes;
	bool		is_array, is_refuted;
	size_t		nr_calls;
};

/*
 * Takes an access at @addr in @block, of which the code has said @access. If that
 * names a struct, it is a vote. If not, it is replaced where the block says more.
 */
void block_type__apply(struct block_type *known, const struct block *block, u64 addr,
		       struct typed_access *access);

#endif /* __PERF_MEMLOC_BLOCK_TYPE_H */
