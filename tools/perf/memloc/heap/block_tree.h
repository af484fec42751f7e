/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BLOCK_TREE_H
#define __PERF_MEMLOC_BLOCK_TREE_H

#include <stdbool.h>
#include <linux/types.h>

struct block_node;

/**
 * struct live_block - A block that has been allocated and not freed.
 * @start: Its address.
 * @size: Its size in bytes.
 * @stack: The number of the call stack that allocated it.
 * @born: When that was, in the library's ticks.
 * @is_mapping: It came from mmap().
 */
struct live_block {
	u64	start;
	u64	size:44, stack:20;
	u64	born:63, is_mapping:1;
};

static inline u64 live_block__end(const struct live_block *block)
{
	return block->start + block->size;
}

/* Blocks by their address, in at most 54 bytes each while the tree grows. It starts zeroed. */
struct block_tree {
	struct block_node	*root;
};

void block_tree__clear(struct block_tree *tree);

/* Takes no time: the two share their nodes until one of them changes. */
struct block_tree block_tree__copy(const struct block_tree *tree);

/* The block with the highest start up to @addr, or NULL. It is valid until the next change. */
const struct live_block *block_tree__last_until(const struct block_tree *tree, u64 addr);

/* No other block may have the same start. Returns 0 or -ENOMEM. */
int block_tree__add(struct block_tree *tree, const struct live_block *block);

/* Moves the block that starts at @start to @removed. Returns 1, 0 if there is none, or -ENOMEM. */
int block_tree__remove(struct block_tree *tree, u64 start, struct live_block *removed);

/* Visits the blocks that were born at @time or later, and passes over most others unseen. */
void block_tree__each_since(const struct block_tree *tree, u64 time,
			    void visit(void *arg, const struct live_block *block), void *arg);

#endif /* __PERF_MEMLOC_BLOCK_TREE_H */
