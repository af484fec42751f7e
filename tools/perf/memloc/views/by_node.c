// SPDX-License-Identifier: GPL-2.0
/* --by node: local and remote accesses of each object, and the matrix of CPU by memory node. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>
#include "util/env.h"
#include "memloc/model/topology.h"
#include "memloc/views/by_node.h"
#include "memloc/views/describe.h"

/* What fits the width of the text report. */
#define NODE_COLUMNS	8

struct node_names {
	char	path[24];	/* "memory.N" */
	char	heading[32];
};

struct matrix {
	struct node_names	*names;		/* in the order of env->numa_nodes */
	struct column		columns[3 + NODE_COLUMNS + 1];
};

static bool has_cpus(const struct numa_node *node)
{
	return node->map && !perf_cpu_map__has_any_cpu_or_is_empty(node->map);
}

static int start(struct grouping *grouping)
{
	int err = topology__init(grouping->state, grouping->recording->env);

	if (!grouping->recording->env->nr_numa_nodes)
		grouping->unavailable =
			"the recording has no NUMA topology. It needs a kernel with CONFIG_NUMA.";
	else if (!err && !topology__has_memory_nodes(grouping->state))
		grouping->unavailable =
			"the memory's nodes are recorded only with CONFIG_MEMORY_HOTPLUG.";
	return err;
}

static void stop(struct grouping *grouping)
{
	topology__exit(grouping->state);
}

static int count(struct rows *rows, struct node_key key, struct route_key route,
		 const struct access *access)
{
	struct node_row *row = rows__count(rows, struct node_row, key, access);

	return row && rows__count_member(rows, &row->sets.routes, route, access) ? 0 : -ENOMEM;
}

static u64 hash(const struct grouping *grouping __maybe_unused, const struct access *access)
{
	return key__hash_of((struct node_key){ .object = access->place.object });
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct route_key route = {
		.source = access->source,
		.cpu_node = topology__cpu_node(grouping->state, access->cpu),
		.memory_node = topology__memory_node(grouping->state, access->phys),
	};
	struct node_key object = { .object = access->place.object };
	struct node_key cpus = { .cpu_node = route.cpu_node };
	int err = count(&grouping->rows, object, route, access);

	/* No finding rests on the matrix. */
	if (err || grouping->options->scope == ANALYSIS_SUMMARY)
		return err;
	return count(&grouping->companion->rows, cpus, route, access);
}

void locality__add(struct locality *sum, const struct entry *entry)
{
	set__for_each(route, &entry__row(entry, struct node_row)->sets.routes) {
		const struct route_key *key = &route->key;

		if (key->source != entry->counts->source || key->cpu_node < 0 ||
		    key->memory_node < 0)
			continue;
		if (key->cpu_node == key->memory_node)
			sum->local += route->member.samples;
		else
			sum->remote += route->member.samples;
	}
}

static void describe_locality(struct value *out, const struct entry *entry)
{
	struct locality sum = {};

	locality__add(&sum, entry);
	value__count(out, "local", sum.local);
	value__count(out, "remote", sum.remote);
	value__percent(out, "remote_percent", sum.remote, sum.local + sum.remote);
}

static void describe_node(struct value *out, const char *key, s64 node)
{
	value__known_if(value__count(out, key, node), node >= 0);
}

static void describe(const struct grouping *grouping __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	const struct node_row *row = entry__row(entry, struct node_row);
	struct route *routes = value__require(out, set__by_samples(&row->sets.routes));
	struct value *list;

	describe_object(out, row->key.object);
	describe_locality(out, entry);
	list = value__list(out, "nodes");
	for (struct route *route = routes; route && route->member.samples; route++) {
		struct value *item;

		if (route->key.source != entry->counts->source)
			continue;
		item = value__record(list, NULL);
		describe_node(item, "cpu_node", route->key.cpu_node);
		describe_node(item, "memory_node", route->key.memory_node);
		value__count(item, "samples", route->member.samples);
	}
	free(routes);
}

static void conclude(const struct grouping *grouping, struct value *summary,
		     struct value *notes __maybe_unused)
{
	struct value *nodes = value__list(summary, "nodes");

	for (int i = 0; i < grouping->recording->env->nr_numa_nodes; i++) {
		const struct numa_node *node = &grouping->recording->env->numa_nodes[i];
		struct value *item = value__record(nodes, NULL);

		value__count(item, "node", node->node);
		value__count(item, "cpus", has_cpus(node) ? perf_cpu_map__nr(node->map) : 0);
		value__bytes(item, "memory", node->mem_total * 1024);
	}
}

static bool memory_was_sampled(const struct grouping *grouping, int node)
{
	rows__for_each(struct node_row, row, &grouping->rows) {
		set__for_each(route, &row->sets.routes) {
			if (route->key.memory_node == node)
				return true;
		}
	}
	return false;
}

/* The columns are the recording's nodes. */
static int matrix__finish(struct grouping *grouping)
{
	const struct perf_env *env = grouping->recording->env;
	struct matrix *matrix = grouping->state;
	struct column *column = matrix->columns;
	size_t shown = 0;

	matrix->names = calloc(env->nr_numa_nodes, sizeof(*matrix->names));
	if (!matrix->names)
		return -ENOMEM;
	*column++ = (struct column)COLUMN("cpu_node", "CPU node");
	*column++ = (struct column)COLUMN("samples", "Samples");
	*column++ = (struct column)COLUMN("remote_percent", "Remote");

	for (int i = 0; i < env->nr_numa_nodes; i++) {
		const struct numa_node *node = &env->numa_nodes[i];
		struct node_names *names = &matrix->names[i];

		snprintf(names->path, sizeof(names->path), "memory.%u", node->node);
		snprintf(names->heading, sizeof(names->heading), "Node %u%s", node->node,
			 has_cpus(node) ? "" : env->nr_numa_nodes > 4 ? "*" : " (no CPU)");
		if (shown < NODE_COLUMNS &&
		    (env->nr_numa_nodes <= NODE_COLUMNS ||
		     memory_was_sampled(grouping, node->node)))
			column[shown++] = (struct column)COLUMN(names->path, names->heading);
	}
	grouping->table.columns = matrix->columns;
	return 0;
}

static void matrix__describe(const struct grouping *grouping, const struct entry *entry,
			     struct value *out)
{
	const struct matrix *matrix = grouping->state;
	const struct node_row *row = entry__row(entry, struct node_row);
	const struct perf_env *env = grouping->recording->env;
	struct value *memory;

	describe_node(out, "cpu_node", row->key.cpu_node);
	describe_locality(out, entry);
	memory = value__record(out, "memory");
	for (int i = 0; i < env->nr_numa_nodes; i++) {
		struct route_key key = {
			entry->counts->source, row->key.cpu_node, env->numa_nodes[i].node
		};
		const struct route *route = set__find(&row->sets.routes, key);

		value__count(memory, matrix->names[i].path + strlen("memory."),
			     route ? route->member.samples : 0);
	}
}

static void matrix__stop(struct grouping *grouping)
{
	free(((struct matrix *)grouping->state)->names);
}

static const struct view view_matrix = {
	.table.name = "matrix",
	.table.title = "Samples by the CPU's node and the memory's",
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.row_type = ROW_TYPE_WITH_SETS(struct node_row),
	.state_size = sizeof(struct matrix),
	.finish = matrix__finish,
	.describe = matrix__describe,
	.stop = matrix__stop,
};

static const struct view view_node = {
	.table.name = "node",
	.table.title = "Local and remote memory",
	.table.if_empty = "No sample has a physical address.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("local", "Local"),
		COLUMN("remote", "Remote"),
		COLUMN("remote_percent", "Remote%"),
		COLUMN_OBJECT,
		{}
	},
	.companion = &view_matrix,
	.in_summary = SUMMARY_FINDINGS,
	.on_any_thread = true,
	.needs = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CPU,
	.row_type = ROW_TYPE_WITH_SETS(struct node_row),
	.state_size = sizeof(struct topology),
	.start = start,
	.hash = hash,
	.add = add,
	.describe = describe,
	.conclude = conclude,
	.stop = stop,
};

REGISTER_VIEWS(by_node, &view_node);
