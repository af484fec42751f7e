// SPDX-License-Identifier: GPL-2.0
/* --by phys: ranges of physical memory, with the objects that lie there. */
#include "memloc/model/topology.h"
#include "memloc/views/objects.h"
#include "memloc/views/view.h"

/* The key is the range's first physical address. */
struct phys_range {
	struct row		row;
	u64			key;
	struct {
		struct object_uses objects;
	}			sets;
};

static int start(struct grouping *grouping)
{
	return topology__init(grouping->state, grouping->recording->env);
}

static void stop(struct grouping *grouping)
{
	topology__exit(grouping->state);
}

static u64 range_of(const struct grouping *grouping, const struct access *access)
{
	return access->phys - access->phys % grouping->options->granularity;
}

static u64 hash(const struct grouping *grouping, const struct access *access)
{
	return key__hash_of(range_of(grouping, access));
}

static int add(struct grouping *grouping, const struct access *access)
{
	u64 first = range_of(grouping, access);
	struct rows *rows = &grouping->rows;
	struct phys_range *range;

	if (!rows__admit(rows, struct phys_range, first, key__mix(0, first)))
		return 0;
	range = rows__count(rows, struct phys_range, first, access);
	return range ? object_uses__count(&range->sets.objects, rows, &range->row, access) :
		       -ENOMEM;
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct phys_range *range = entry__row(entry, struct phys_range);
	u64 first = range->key, size = grouping->options->granularity;
	int node = topology__memory_node(grouping->state, first);

	value__hex(out, "phys", first);
	value__bytes(out, "size", size);
	value__known_if(value__count(out, "node", node),
			node >= 0 &&
			node == topology__memory_node(grouping->state, first + size - 1));
	object_uses__describe(&range->sets.objects, entry->counts->source, out);
}

static const struct view view_phys = {
	.table.name = "phys",
	.table.title = "Physical memory",
	.table.if_empty = "No sample has a physical address.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("phys", "Address"),
		COLUMN("size", "Size"),
		COLUMN("node", "Node"),
		COLUMN("object_names", "Objects"),
		{}
	},
	.on_any_thread = true,
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.row_type = ROW_TYPE_WITH_SETS(struct phys_range),
	.state_size = sizeof(struct topology),
	.start = start,
	.hash = hash,
	.add = add,
	.describe = describe,
	.stop = stop,
};

REGISTER_VIEWS(by_phys, &view_phys);
