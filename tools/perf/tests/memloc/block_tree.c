// SPDX-License-Identifier: GPL-2.0
/* Compares trees of heap blocks, and their copies, with tables that have a place for each block. */
#include <stdlib.h>
#include <string.h>
#include "util/debug.h"
#include "memloc/heap/block_tree.h"
#include "suites.h"

#define TREES	3
#define PLACES	5000
#define SPACING	16
#define STEPS	120000

struct modelled {
	struct block_tree	tree;
	u32			born[PLACES];	/* 0 if there is no block */
};

static bool change(struct modelled *heap, u32 place, bool add, u32 step)
{
	struct live_block block = { .start = place * SPACING, .size = SPACING, .born = step };
	u32 born = heap->born[place];

	if (add && !born)
		heap->born[place] = step;
	if (add)
		return born || !block_tree__add(&heap->tree, &block);

	heap->born[place] = 0;
	return block_tree__remove(&heap->tree, block.start, &block) == !!born &&
	       (!born || block.born == born);
}

static void count(void *nr, const struct live_block *block __maybe_unused)
{
	++*(u32 *)nr;
}

static bool agrees(const struct modelled *heap, u32 since)
{
	u32 last = 0, expected = 0, visited = 0;

	for (u32 place = 0; place < PLACES; place++) {
		const struct live_block *found = block_tree__last_until(&heap->tree,
									place * SPACING + 1);

		last = heap->born[place] ?: last;
		expected += heap->born[place] >= since;
		if (last != (found ? found->born : 0))
			return false;
	}
	block_tree__each_since(&heap->tree, since, count, &visited);
	return visited == expected;
}

static int test__memloc_block_tree(struct test_suite *test __maybe_unused,
				   int subtest __maybe_unused)
{
	static struct modelled heaps[TREES];
	unsigned int seed = 1;

	for (u32 step = 1; step <= STEPS; step++) {
		struct modelled *heap = &heaps[rand_r(&seed) % TREES];
		struct modelled *other = &heaps[(heap - heaps + 1) % TREES];
		/* The trees grow and shrink by turns, so that nodes both split and merge. */
		bool add = (rand_r(&seed) % 16 > 0) == (step < STEPS / 4);

		TEST_ASSERT_VAL("wrong result", change(heap, rand_r(&seed) % PLACES, add, step));
		if (step % 2000)
			continue;
		TEST_ASSERT_VAL("tree and table differ", agrees(heap, step / 2));
		block_tree__clear(&other->tree);
		other->tree = block_tree__copy(&heap->tree);
		memcpy(other->born, heap->born, sizeof(heap->born));
	}
	for (struct modelled *heap = heaps; heap < heaps + TREES; heap++) {
		for (u32 place = 0; place < PLACES; place++)
			TEST_ASSERT_VAL("wrong result", change(heap, place, /*add=*/false, 0));
		TEST_ASSERT_VAL("blocks are left", agrees(heap, 1));
		block_tree__clear(&heap->tree);
	}
	return TEST_OK;
}

DEFINE_SUITE("memloc: live heap blocks", memloc_block_tree);
