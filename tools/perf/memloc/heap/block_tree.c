// SPDX-License-Identifier: GPL-2.0
/*
 * A radix tree whose nodes are copied on write. The recorder must add and remove blocks
 * as fast as the program does, which leaves no time for comparisons. And a program may
 * fork as often as it likes, for which a copy would take too long.
 *
 * Nodes that become empty stay, since the allocator will use their addresses again. They
 * go when a search has to pass over them.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/resource.h>
#include <linux/bits.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <internal/lib.h>
#include "memloc/heap/block_tree.h"

#define ROOT_SHIFT	(BLOCK_ADDR_BITS - FANOUT_BITS)

#define for_each_index(i, bits)							\
	for (u64 left = bits, i; left && (i = __builtin_ctzll(left), true); left &= left - 1)

/* The nodes of all trees take no more than this share of the memory that we can have. */
#define MEMORY_SHARE	4

static size_t bytes_in_nodes;

static u64 limit_on(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

static bool has_room(void)
{
	static u64 memory;

	if (!memory) {
		memory = min(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA));
		memory = min(memory, (u64)sysconf(_SC_PHYS_PAGES) * page_size);
	}
	return bytes_in_nodes < memory / MEMORY_SHARE;
}

static size_t node_size(int shift, int spacing)
{
	return offsetof(struct block_node, blocks) +
	       (shift == LEAF_SHIFT ? (FANOUT >> spacing) * sizeof(struct block_info) :
				      FANOUT * sizeof(struct block_node *));
}

static void node__put(struct block_node *node, int shift)
{
	if (!node || --node->refs)
		return;
	for_each_index(i, shift == LEAF_SHIFT ? 0 : node->used)
		node__put(node->children[i], shift - FANOUT_BITS);
	bytes_in_nodes -= node_size(shift, node->spacing);
	free(node);
}

/* Replaces the node at @link, which may be missing or shared, with one that can be changed. */
static noinline struct block_node *node__renew(struct block_node **link, int shift, int spacing)
{
	struct block_node *old = *link, *node;

	node = has_room() ? malloc(node_size(shift, spacing)) : NULL;
	if (!node)
		return NULL;
	bytes_in_nodes += node_size(shift, spacing);
	node->refs = 1;
	node->spacing = spacing;
	node->used = old ? old->used : 0;
	if (shift != LEAF_SHIFT)
		memset(node->children, 0, sizeof(node->children));
	for_each_index(i, node->used) {
		if (shift == LEAF_SHIFT) {
			node->blocks[i >> spacing] = old->blocks[i >> old->spacing];
		} else {
			node->children[i] = old->children[i];
			node->children[i]->refs++;
		}
	}
	node__put(old, shift);
	return *link = node;
}

static noinline struct block_node *block_tree__descend(struct block_tree *tree, u64 addr)
{
	struct block_node **link = &tree->root, *parent = NULL;

	for (int shift = ROOT_SHIFT;; shift -= FANOUT_BITS) {
		struct block_node *node = *link;

		if (!node || node->refs > 1)
			node = node__renew(link, shift, 0);
		if (!node)
			return NULL;
		if (parent)
			parent->used |= BIT_ULL(node_index(addr, shift + FANOUT_BITS));
		node->copies = tree->copies;
		if (shift == TWIG_SHIFT)
			return node;
		parent = node;
		link = &node->children[node_index(addr, shift)];
	}
}

/* The node above the leaf of @addr, ready to be changed. Returns NULL if memory runs out. */
static __always_inline struct block_node *block_tree__twig(struct block_tree *tree, u64 addr)
{
	u64 range = addr >> FINGER_SHIFT;
	struct finger *finger = &tree->fingers[range % BLOCK_TREE_FINGERS];

	if (unlikely(finger->range != range || !finger->node)) {
		finger->range = range;
		finger->node = block_tree__descend(tree, addr);
	}
	return finger->node;
}

void block_tree__clear(struct block_tree *tree)
{
	node__put(tree->root, ROOT_SHIFT);
	memset(tree, 0, sizeof(*tree));
}

void block_tree__copy(struct block_tree *copy, struct block_tree *tree)
{
	memset(tree->fingers, 0, sizeof(tree->fingers));
	copy->copies = tree->copies + 1;
	copy->root = tree->root;
	if (tree->root)
		tree->root->refs++;
}

/* Empty nodes can be dropped even from a shared one. */
static bool node__last(struct block_tree *tree, struct block_node *node, int shift, u64 low,
		       u64 high, struct live_block *found)
{
	u64 base = high & ~GENMASK_ULL(shift + FANOUT_BITS - 1, 0);
	u64 left = node__used_in(node, shift, low, high);

	while (left) {
		u64 i = FANOUT - 1 - __builtin_clzll(left);
		u64 first = base + (i << shift), last = first + BIT_ULL(shift) - 1;

		if (shift == LEAF_SHIFT) {
			*found = (struct live_block){ first, node->blocks[i >> node->spacing] };
			return true;
		}
		if (node__last(tree, node->children[i], shift - FANOUT_BITS, max(low, first),
			       min(high, last), found))
			return true;
		if (!node->children[i]->used && low <= first && last <= high) {
			if (shift == FINGER_SHIFT)
				tree->fingers[(first >> shift) % BLOCK_TREE_FINGERS].node = NULL;
			node__put(node->children[i], shift - FANOUT_BITS);
			node->children[i] = NULL;
			node->used &= ~BIT_ULL(i);
		}
		left &= ~BIT_ULL(i);
	}
	return false;
}

bool block_tree__last(struct block_tree *tree, u64 low, u64 high, struct live_block *found)
{
	u64 range = high >> FINGER_SHIFT;
	struct finger *finger = &tree->fingers[range % BLOCK_TREE_FINGERS];

	low = round_up(low, BLOCK_ALIGN);
	if (low >> FINGER_SHIFT == range && finger->range == range && finger->node)
		return node__last(tree, finger->node, TWIG_SHIFT, low, high, found);
	high = min_t(u64, high, BIT_ULL(BLOCK_ADDR_BITS) - 1);
	return tree->root && low <= high &&
	       node__last(tree, tree->root, ROOT_SHIFT, low, high, found);
}

/* The widest spacing at which a block at @index has a slot of its own. */
static int leaf__spacing_with(const struct block_node *leaf, unsigned int index)
{
	int spacing = leaf ? leaf->spacing : FANOUT_BITS;

	while (leaf && leaf->used >> (index >> spacing << spacing) << (FANOUT - (1 << spacing)))
		spacing--;
	return spacing;
}

struct block_info *__block_tree__add(struct block_tree *tree, u64 start, u64 size)
{
	u64 last = start + (size ?: 1) - 1;
	u64 leaf_last = start | (BIT_ULL(TWIG_SHIFT) - 1);
	unsigned int index = node_index(start, LEAF_SHIFT);
	struct block_node *twig, **link, *leaf;
	struct live_block other;
	int spacing;

	if (last > leaf_last && block_tree__last(tree, leaf_last + 1, last, &other))
		return NULL;
	twig = block_tree__twig(tree, start);
	if (!twig)
		return ERR_PTR(-ENOMEM);
	link = &twig->children[node_index(start, TWIG_SHIFT)];
	leaf = *link;
	if (leaf && node__used_in(leaf, LEAF_SHIFT, start, min(last, leaf_last)))
		return NULL;

	spacing = leaf__spacing_with(leaf, index);
	if (unlikely(!leaf || leaf->refs > 1 || spacing != leaf->spacing)) {
		leaf = node__renew(link, LEAF_SHIFT, spacing);
		if (!leaf)
			return ERR_PTR(-ENOMEM);
		twig->used |= BIT_ULL(node_index(start, TWIG_SHIFT));
	}
	leaf->used |= BIT_ULL(index);
	return &leaf->blocks[index >> spacing];
}

const struct block_info *__block_tree__remove(struct block_tree *tree, u64 start)
{
	struct block_node *twig = block_tree__twig(tree, start), **link, *leaf;
	unsigned int index = node_index(start, LEAF_SHIFT);

	if (!twig)
		return ERR_PTR(-ENOMEM);
	link = &twig->children[node_index(start, TWIG_SHIFT)];
	leaf = *link;
	if (!leaf || !(leaf->used & BIT_ULL(index)))
		return NULL;
	if (unlikely(leaf->refs > 1)) {
		leaf = node__renew(link, LEAF_SHIFT, leaf->spacing);
		if (!leaf)
			return ERR_PTR(-ENOMEM);
	}
	leaf->used &= ~BIT_ULL(index);
	return &leaf->blocks[index >> leaf->spacing];
}

static void node__each_new(const struct block_node *node, int shift, u64 base, u16 copies,
			   void visit(void *arg, const struct live_block *block), void *arg)
{
	if (!node || (shift != LEAF_SHIFT && node->copies != copies))
		return;
	for_each_index(i, node->used) {
		u64 start = base + (i << shift);

		if (shift == LEAF_SHIFT)
			visit(arg, &(struct live_block){ start, node->blocks[i >> node->spacing] });
		else
			node__each_new(node->children[i], shift - FANOUT_BITS, start, copies, visit,
				       arg);
	}
}

void block_tree__each_new(const struct block_tree *tree,
			  void visit(void *arg, const struct live_block *block), void *arg)
{
	node__each_new(tree->root, ROOT_SHIFT, 0, tree->copies, visit, arg);
}
