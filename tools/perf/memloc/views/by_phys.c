// SPDX-License-Identifier: GPL-2.0
/* --by phys: ranges of physical memory, with the objects that lie there. */
#include "memloc/model/topology.h"
#include "memloc/views/view.h"

enum { OBJECTS };

static int start(struct tally *tally)
{
	return topology__init(tally->state, tally->env);
}

static void stop(struct tally *tally)
{
	topology__exit(tally->state);
}

static int add(struct tally *tally, const struct access *access)
{
	return tally__count_pair(tally, KEY(access->phys & ~(tally->options->granularity - 1)),
				 OBJECTS, (uintptr_t)access->place.object, 0, access);
}

static void describe(const struct tally *tally, const struct entry *entry, struct value *out)
{
	u64 first = entry->row->key.word[0], size = tally->options->granularity;
	int node = topology__memory_node(tally->state, first);

	value__hex(out, "phys", first);
	value__bytes(out, "size", size);
	value__known_if(value__count(out, "node", node),
			node >= 0 && node == topology__memory_node(tally->state, first + size - 1));
	describe_objects(out, entry, &entry->row->sets[OBJECTS]);
}

const struct view view_phys = {
	.name = "phys",
	.title = "Physical memory",
	.if_empty = "No sample has a physical address.",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("phys", "Address"),
		COLUMN("size", "Size"),
		COLUMN("node", "Node"),
		COLUMN("object_names", "Objects"),
		{}
	},
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.state_size = sizeof(struct topology),
	.start = start,
	.add = add,
	.describe = describe,
	.stop = stop,
};
