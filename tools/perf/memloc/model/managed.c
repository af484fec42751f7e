// SPDX-License-Identifier: GPL-2.0
/*
 * The memory that a language's runtime manages: its heap, and the code that it generates.
 *
 * A heap can have thousands of scattered parts. In its object they lie end to end.
 *
 * One address can hold several functions in turn, while all that is known of an instruction
 * is kept by its address. So each function has a version, which goes in the high bits.
 */
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/model/managed.h"
#include "memloc/perfdata/fact.h"

static struct region *regions__new_heap(struct regions *regions, const struct fact *fact, u64 start)
{
	struct region *heap = regions__new_region(regions);

	if (!heap)
		return NULL;
	heap->managed_name = strndup(fact->bytes, fact->nr_bytes);
	heap->managed_end = start;
	return heap->managed_name ? heap : NULL;
}

/* What the heap has of the range already keeps its positions. */
static int regions__grow_heap(struct regions *regions, const struct fact *fact, u64 start, u64 end)
{
	struct space *space = spaces__findnew(&regions->heaps, fact->pid);
	struct region *heap = space ? mapping__region(space__find_from(space, 0)) ?:
				      regions__new_heap(regions, fact, start) : NULL;

	while (heap && start < end) {
		const struct mapping *next = space__find_from(space, start);
		u64 gap_end = next ? min(next->start, end) : end;

		if (start < gap_end) {
			if (space__add_piece(space, start, gap_end, heap->managed_end, heap))
				return -ENOMEM;
			heap->managed_end += gap_end - start;
		}
		start = next ? next->end : end;
	}
	return heap ? 0 : -ENOMEM;
}

static int regions__add_function(struct regions *regions, u32 pid, u64 start, u64 end,
				 const char *name, size_t length)
{
	struct space *space = spaces__findnew(&regions->generated, pid);
	struct mapping function = { .start = start, .end = end, .pgoff = start };
	int err;

	function.backing = space ? calloc(1, sizeof(*function.backing) + length + 1) : NULL;
	if (!function.backing)
		return -ENOMEM;
	function.backing->refs = 1;
	memcpy(function.backing->name, name, length);
	err = space__map(space, &function);
	backing__put(function.backing);
	return err;
}

int regions__apply_managed(struct regions *regions, const struct fact *fact)
{
	u64 range[2];

	fact__numbers(fact, range, sizeof(range));
	if (range[1] <= range[0] || range[1] >> VERSION_SHIFT)
		return 0;
	if (fact->kind == FACT_MANAGED_HEAP)
		return regions__grow_heap(regions, fact, range[0], range[1]);
	return regions__add_function(regions, fact->pid, range[0], range[1], fact->bytes,
				     fact->nr_bytes);
}

/* Most functions never have a sample, so the first one gives it its version and its symbol. */
u64 regions__generated_address(struct regions *regions, u32 pid, struct map *map, u64 ip)
{
	struct mapping *function = spaces__mapping(&regions->generated, pid, ip);
	struct symbol *symbol;

	if (!function)
		return ip;
	if (function->pgoff == function->start)
		function->pgoff |= (1 + regions->nr_versions++ % MAX_VERSION) << VERSION_SHIFT;
	if (*function->backing->name && !dso__find_symbol(map__dso(map), function->pgoff)) {
		symbol = symbol__new(function->pgoff, function->end - function->start, STB_GLOBAL,
				     STT_FUNC, function->backing->name);
		if (symbol)
			dso__insert_symbol(map__dso(map), symbol);
		dso__set_loaded(map__dso(map));
	}
	return mapping__offset(function, ip);
}

int regions__replace_generated(struct regions *regions, u32 pid, u64 ip)
{
	return regions__add_function(regions, pid, ip, ip + 1, "", 0);
}
