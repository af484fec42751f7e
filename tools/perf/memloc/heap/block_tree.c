// SPDX-License-Identifier: GPL-2.0
/*
 * A B+ tree whose nodes are copied on write. A program may have many millions of
 * blocks, for which an rbtree would take too much memory, and may fork as often as
 * it likes, for which a copy would take too much time.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "memloc/heap/block_tree.h"

#define NODE_SLOTS	32
/* Neighbours that have no more than this together become one node. */
#define MERGED_SLOTS	(NODE_SLOTS * 3 / 4)

/* A block in a leaf, or else a child whose blocks start at @start or above. */
union slot {
	struct live_block		block;
	struct {
		u64			start;
		struct block_node	*child;
	};
};

/**
 * struct block_node - A node of one tree or of several.
 * @refs: How many trees and nodes point to it. It is changed only while that is 1.
 * @nr: How many of @slots are in use.
 * @is_leaf: It holds blocks.
 * @newest: No block below it was born later.
 * @slots: Sorted by their start.
 */
struct block_node {
	u32		refs;
	u16		nr;
	bool		is_leaf;
	u64		newest;
	union slot	slots[NODE_SLOTS];
};

static struct block_node *node__new(bool is_leaf, u64 newest)
{
	struct block_node *node = malloc(sizeof(*node));

	if (node) {
		node->refs = 1;
		node->nr = 0;
		node->is_leaf = is_leaf;
		node->newest = newest;
	}
	return node;
}

static void node__put(struct block_node *node)
{
	if (!node || --node->refs)
		return;
	for (int i = 0; !node->is_leaf && i < node->nr; i++)
		node__put(node->slots[i].child);
	free(node);
}

/* Makes the node at @link one that may be changed, and returns it. */
static struct block_node *node__unshare(struct block_node **link)
{
	struct block_node *node = *link, *copy;

	if (node->refs == 1)
		return node;
	copy = malloc(sizeof(*copy));
	if (!copy)
		return NULL;

	*copy = *node;
	copy->refs = 1;
	for (int i = 0; !node->is_leaf && i < node->nr; i++)
		node->slots[i].child->refs++;
	node->refs--;
	*link = copy;
	return copy;
}

/* The last slot that starts at or below @addr, or -1. The loads do not wait for each other. */
static int node__find(const struct block_node *node, u64 addr)
{
	int low = 0, found;

	for (int i = 4; i < node->nr; i += 4)
		low += node->slots[i].start <= addr ? 4 : 0;
	found = low - 1;
	for (int i = low; i < low + 4 && i < node->nr; i++)
		found += node->slots[i].start <= addr;
	return found;
}

static void node__insert(struct block_node *node, int index, const union slot *slot)
{
	union slot *at = &node->slots[index];

	memmove(at + 1, at, (node->nr++ - index) * sizeof(*at));
	*at = *slot;
}

static void node__delete(struct block_node *node, int index)
{
	union slot *at = &node->slots[index];

	memmove(at, at + 1, (--node->nr - index) * sizeof(*at));
}

/* Moves the slots from @first on to the end of @to. */
static void node__move(struct block_node *from, int first, struct block_node *to)
{
	memcpy(&to->slots[to->nr], &from->slots[first], (from->nr - first) * sizeof(union slot));
	to->nr += from->nr - first;
	to->newest = max(to->newest, from->newest);
	from->nr = first;
}

static int node__split_child(struct block_node *node, int index)
{
	struct block_node *left = node->slots[index].child, *right = node__new(left->is_leaf, 0);

	if (!right)
		return -ENOMEM;
	node__move(left, NODE_SLOTS / 2, right);
	node__insert(node, index + 1,
		     &(union slot){ .start = right->slots[0].start, .child = right });
	return 0;
}

/* Joins the children at @index and after it, if they are small enough. */
static int node__merge_children(struct block_node *node, int index)
{
	union slot *left = &node->slots[index], *right = left + 1;

	if (left->child->nr + right->child->nr > MERGED_SLOTS)
		return 0;
	if (!node__unshare(&left->child) || !node__unshare(&right->child))
		return -ENOMEM;
	node__move(right->child, 0, left->child);
	node__put(right->child);
	node__delete(node, index + 1);
	return 0;
}

void block_tree__clear(struct block_tree *tree)
{
	node__put(tree->root);
	tree->root = NULL;
}

struct block_tree block_tree__copy(const struct block_tree *tree)
{
	if (tree->root)
		tree->root->refs++;
	return *tree;
}

static const struct live_block *node__last_until(const struct block_node *node, u64 addr)
{
	const struct live_block *block = NULL;
	int index = node__find(node, addr);

	if (node->is_leaf)
		return index < 0 ? NULL : &node->slots[index].block;
	/* A child's first blocks may be gone, so the answer may be in the one before. */
	for (; index >= 0 && !block; index--)
		block = node__last_until(node->slots[index].child, addr);
	return block;
}

const struct live_block *block_tree__last_until(const struct block_tree *tree, u64 addr)
{
	return tree->root ? node__last_until(tree->root, addr) : NULL;
}

static struct block_node *block_tree__root_with_room(struct block_tree *tree)
{
	struct block_node *old = tree->root, *root;

	if (old && old->nr < NODE_SLOTS)
		return node__unshare(&tree->root);

	root = node__new(/*is_leaf=*/!old, old ? old->newest : 0);
	if (root && old)
		node__insert(root, 0, &(union slot){ .start = old->slots[0].start, .child = old });
	if (root)
		tree->root = root;
	return root;
}

int block_tree__add(struct block_tree *tree, const struct live_block *block)
{
	struct block_node *node = block_tree__root_with_room(tree);

	/* Full nodes are split on the way down, so that there is always room in the parent. */
	while (node) {
		int index = node__find(node, block->start);
		struct block_node *child;

		node->newest = max_t(u64, node->newest, block->born);
		if (node->is_leaf) {
			node__insert(node, index + 1, &(union slot){ .block = *block });
			return 0;
		}
		if (index < 0)
			node->slots[++index].start = block->start;

		child = node__unshare(&node->slots[index].child);
		if (child && child->nr == NODE_SLOTS) {
			if (node__split_child(node, index))
				break;
			if (block->start >= node->slots[index + 1].start)
				child = node->slots[index + 1].child;
		}
		node = child;
	}
	return -ENOMEM;
}

static int node__remove(struct block_node **link, u64 start, struct live_block *removed)
{
	struct block_node *node = node__unshare(link), *child;
	int index, found;

	if (!node)
		return -ENOMEM;
	index = node__find(node, start);
	if (index < 0 || (node->is_leaf && node->slots[index].start != start))
		return 0;
	if (node->is_leaf) {
		*removed = node->slots[index].block;
		node__delete(node, index);
		return 1;
	}

	found = node__remove(&node->slots[index].child, start, removed);
	child = node->slots[index].child;
	if (found <= 0 || child->nr > MERGED_SLOTS / 2)
		return found;
	if (!child->nr) {
		node__put(child);
		node__delete(node, index);
		return found;
	}
	return (node->nr > 1 ? node__merge_children(node, index ? index - 1 : 0) : 0) ?: found;
}

int block_tree__remove(struct block_tree *tree, u64 start, struct live_block *removed)
{
	int found = tree->root ? node__remove(&tree->root, start, removed) : 0;

	while (found > 0 && tree->root && !tree->root->is_leaf && tree->root->nr <= 1) {
		struct block_node *root = tree->root;

		tree->root = root->nr ? root->slots[0].child : NULL;
		if (tree->root)
			tree->root->refs++;
		node__put(root);
	}
	return found;
}

static void node__each_since(const struct block_node *node, u64 time,
			     void visit(void *arg, const struct live_block *block), void *arg)
{
	for (int i = 0; node && node->newest >= time && i < node->nr; i++) {
		if (!node->is_leaf)
			node__each_since(node->slots[i].child, time, visit, arg);
		else if (node->slots[i].block.born >= time)
			visit(arg, &node->slots[i].block);
	}
}

void block_tree__each_since(const struct block_tree *tree, u64 time,
			    void visit(void *arg, const struct live_block *block), void *arg)
{
	node__each_since(tree->root, time, visit, arg);
}
