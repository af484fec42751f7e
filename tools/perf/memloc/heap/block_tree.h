/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BLOCK_TREE_H
#define __PERF_MEMLOC_BLOCK_TREE_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>

/* With five levels of page tables, a program's addresses have this many bits. */
#define BLOCK_ADDR_BITS		57
#define BLOCK_ALIGN		8
#define BLOCK_TREE_FINGERS	2048
#define FANOUT_BITS	6
#define FANOUT		64
/* A node is known by the shift that turns an address into its index there. */
#define LEAF_SHIFT	3
#define TWIG_SHIFT	(LEAF_SHIFT + FANOUT_BITS)
#define FINGER_SHIFT	(TWIG_SHIFT + FANOUT_BITS)

/**
 * struct block_info - What is known of a block besides its address.
 * @size: Its size in bytes.
 * @stack: The number of the call stack that allocated it.
 * @born: When that was, in the library's ticks. A resized block keeps its first time.
 * @is_mapping: It came from mmap().
 */
struct block_info {
	u64	size:44, stack:20;
	u64	born:63, is_mapping:1;
};

/**
 * struct live_block - A block that has been allocated and not freed.
 * @start: Its address, a multiple of BLOCK_ALIGN.
 * @is: The rest.
 */
struct live_block {
	u64			start;
	struct block_info	is;
};

static inline u64 live_block__end(const struct live_block *block)
{
	return block->start + block->is.size;
}

/**
 * struct block_node - A node of one tree or of several.
 * @refs: How many trees and nodes point to it. It is changed only while that is 1.
 * @spacing: In a leaf, each of @blocks serves 2^@spacing indexes, as many as leaves
 *	no two blocks in one slot. So a leaf has about as many slots as blocks.
 * @copies: The low bits of that field of the tree that has last changed this inner node.
 * @used: A bit for each index that has a child, or at which a block starts.
 * @children: Of an inner node.
 * @blocks: Of a leaf, which is allocated with only those that it needs.
 */
struct block_node {
	u32	refs;
	u16	spacing, copies;
	u64	used;
	union {
		struct block_node	*children[FANOUT];
		struct block_info	blocks[FANOUT];
	};
};

/* The node above the leaves of a range, which is known by its address divided by its size. */
struct finger {
	u64			range;
	struct block_node	*node;
};

/**
 * struct block_tree - Blocks by their address. It starts zeroed.
 * @root: Its top node, or NULL.
 * @copies: How many copies lie between it and a tree that started empty.
 * @fingers: A direct-mapped cache of the nodes above the leaves that no other tree shares.
 */
struct block_tree {
	struct block_node	*root;
	u32			copies;
	struct finger		fingers[BLOCK_TREE_FINGERS];
};

void block_tree__clear(struct block_tree *tree);

/* Takes no time: the two share their nodes until one of them changes. @copy must be empty. */
void block_tree__copy(struct block_tree *copy, struct block_tree *tree);

/* Finds the block with the highest start from @low up to and including @high. */
bool block_tree__last(struct block_tree *tree, u64 low, u64 high, struct live_block *found);

/* Visits the blocks that were added since @tree became a copy, and some of the others. */
void block_tree__each_new(const struct block_tree *tree,
			  void visit(void *arg, const struct live_block *block), void *arg);

/* The two below, for when the leaf is not at hand or is not ready. */
struct block_info *__block_tree__add(struct block_tree *tree, u64 start, u64 size);
const struct block_info *__block_tree__remove(struct block_tree *tree, u64 start);

static inline unsigned int node_index(u64 addr, int shift)
{
	return addr >> shift & (FANOUT - 1);
}

/* The bits of @used for the addresses from @low to @high, which lie in the range of @node. */
static inline u64 node__used_in(const struct block_node *node, int shift, u64 low, u64 high)
{
	u64 from = ~0ULL << node_index(low, shift), to = (2ULL << node_index(high, shift)) - 1;

	return node->used & from & to;
}

/* The leaf of @addr, if a finger leads to it. */
static __always_inline struct block_node *block_tree__near_leaf(struct block_tree *tree, u64 addr)
{
	u64 range = addr >> FINGER_SHIFT;
	struct finger *finger = &tree->fingers[range % BLOCK_TREE_FINGERS];

	if (unlikely(finger->range != range || !finger->node))
		return NULL;
	return finger->node->children[node_index(addr, TWIG_SHIFT)];
}

static __always_inline struct block_node *block_tree__own_leaf(struct block_tree *tree, u64 addr)
{
	struct block_node *leaf = block_tree__near_leaf(tree, addr);

	return likely(leaf && leaf->refs == 1) ? leaf : NULL;
}

/* It guesses the commonest spacing, 32 bytes. */
static __always_inline void block_tree__prefetch(struct block_tree *tree, u64 addr)
{
	struct block_node *leaf = block_tree__near_leaf(tree, addr);

	if (leaf) {
		__builtin_prefetch(leaf, 1);
		__builtin_prefetch(&leaf->blocks[node_index(addr, LEAF_SHIFT) >> 2], 1);
	}
}

/*
 * Makes room for a block, which the caller fills in. Returns NULL if another one starts
 * where it would lie, or ERR_PTR(-ENOMEM).
 */
static __always_inline struct block_info *block_tree__add(struct block_tree *tree, u64 start,
							  u64 size)
{
	struct block_node *leaf = block_tree__own_leaf(tree, start);
	u64 slot_mask = leaf ? (BLOCK_ALIGN << leaf->spacing) - 1 : 0;
	u64 last = size > slot_mask - (start & slot_mask) ? start + size - 1 : start | slot_mask;
	unsigned int index = node_index(start, LEAF_SHIFT);

	if (unlikely(!leaf || (start ^ last) >> TWIG_SHIFT ||
		     node__used_in(leaf, LEAF_SHIFT, start & ~slot_mask, last)))
		return __block_tree__add(tree, start, size);
	leaf->used |= 1ULL << index;
	return &leaf->blocks[index >> leaf->spacing];
}

/* Returns the block, which is valid until the next change; or NULL, or ERR_PTR(-ENOMEM). */
static __always_inline const struct block_info *block_tree__remove(struct block_tree *tree,
								   u64 start)
{
	struct block_node *leaf = block_tree__own_leaf(tree, start);
	unsigned int index = node_index(start, LEAF_SHIFT);

	if (unlikely(!leaf || !(leaf->used >> index & 1)))
		return __block_tree__remove(tree, start);
	leaf->used &= ~(1ULL << index);
	return &leaf->blocks[index >> leaf->spacing];
}

#endif /* __PERF_MEMLOC_BLOCK_TREE_H */
