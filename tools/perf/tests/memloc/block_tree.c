// SPDX-License-Identifier: GPL-2.0
/* Compares trees of heap blocks, and their copies, with tables that have a place for each block. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "memloc/heap/block_tree.h"
#include "suites.h"

#define TREES	3
#define PLACES	10000
#define STEPS	120000
/* The places lie on both sides of a boundary between the nodes of most levels. */
#define ADDR(place)	((1ULL << 45) + ((s64)(place) - PLACES / 2) * BLOCK_ALIGN)

struct modelled {
	struct block_tree	tree;
	u32			copied_at;
	u32			born[PLACES];	/* 0 if no block starts there */
	u32			nr_new;
};

/* Adds a block of that many places, or removes one if @length is 0. */
static bool change(struct modelled *heap, u32 place, u32 length, u32 step)
{
	u32 born = heap->born[place];
	const struct block_info *old;
	struct block_info *new;

	if (!length) {
		heap->born[place] = 0;
		old = block_tree__remove(&heap->tree, ADDR(place));
		return born == (old ? old->born : 0);
	}
	new = block_tree__add(&heap->tree, ADDR(place), length * BLOCK_ALIGN);
	for (u32 i = place; i < min_t(u32, place + length, PLACES); i++) {
		if (heap->born[i])
			return !new;
	}
	heap->born[place] = step;
	if (new)
		*new = (struct block_info){ .size = length * BLOCK_ALIGN, .born = step };
	return new;
}

static void count_new(void *arg, const struct live_block *block)
{
	struct modelled *heap = arg;

	heap->nr_new += block->is.born > heap->copied_at;
}

static bool agrees(struct modelled *heap, u32 low)
{
	u32 last = 0, expected = 0;

	for (u32 place = 0; place < PLACES; place++) {
		struct live_block found = {};

		if (place >= low)
			last = heap->born[place] ?: last;
		expected += heap->born[place] > heap->copied_at;
		block_tree__last(&heap->tree, ADDR(low), ADDR(place) + 1, &found);
		if (last != found.is.born)
			return false;
	}
	heap->nr_new = 0;
	block_tree__each_new(&heap->tree, count_new, heap);
	return heap->nr_new == expected;
}

static int test__memloc_block_tree(struct test_suite *test __maybe_unused,
				   int subtest __maybe_unused)
{
	static struct modelled heaps[TREES];
	unsigned int seed = 1;

	for (u32 step = 1; step <= STEPS; step++) {
		struct modelled *heap = &heaps[rand_r(&seed) % TREES];
		struct modelled *other = &heaps[(heap - heaps + 1) % TREES];
		/* The trees grow and then shrink, so that nodes are both refined and emptied. */
		bool add = (rand_r(&seed) % 16 > 0) == (step < STEPS / 4);
		u32 length = add ? 1 << rand_r(&seed) % 8 : 0;

		TEST_ASSERT_VAL("wrong result", change(heap, rand_r(&seed) % PLACES, length, step));
		if (step % 2000)
			continue;
		TEST_ASSERT_VAL("tree and table differ", agrees(heap, rand_r(&seed) % PLACES));
		block_tree__clear(&other->tree);
		block_tree__copy(&other->tree, &heap->tree);
		other->copied_at = step;
		memcpy(other->born, heap->born, sizeof(heap->born));
	}
	for (struct modelled *heap = heaps; heap < heaps + TREES; heap++) {
		for (u32 place = 0; place < PLACES; place++)
			TEST_ASSERT_VAL("wrong result", change(heap, place, 0, 0));
		TEST_ASSERT_VAL("blocks are left", agrees(heap, 0));
		TEST_ASSERT_VAL("wrong result", change(heap, 0, PLACES, STEPS + 1));
		TEST_ASSERT_VAL("tree and table differ", agrees(heap, 0));
		block_tree__clear(&heap->tree);
	}
	return TEST_OK;
}

DEFINE_SUITE("memloc: live heap blocks", memloc_block_tree);
