// SPDX-License-Identifier: GPL-2.0
/* --by node: local and remote accesses of each object, and the matrix of CPU by memory node. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>
#include "util/env.h"
#include "memloc/model/topology.h"
#include "memloc/views/view.h"

/* A finding needs this share of remote samples, in percent, of at least so many. */
#define FINDING_PERCENT	50
#define FINDING_SAMPLES	20
/* What fits the width of the text report. */
#define NODE_COLUMNS	8

/* By source, CPU node and memory node. */
enum { PAIRS };

struct node_names {
	char	path[24];	/* "memory.N" */
	char	heading[32];
};

struct matrix {
	struct node_names	*names;		/* in the order of env->numa_nodes */
	struct column		columns[3 + NODE_COLUMNS + 1];
};

struct locality {
	u64 local, remote;
};

static bool has_cpus(const struct numa_node *node)
{
	return node->map && !perf_cpu_map__has_any_cpu_or_is_empty(node->map);
}

static int start(struct tally *tally)
{
	int err = topology__init(tally->state, tally->env);

	if (!tally->env->nr_numa_nodes)
		tally->unavailable =
			"the recording has no NUMA topology. It needs a kernel with CONFIG_NUMA.";
	else if (!err && !topology__has_memory_nodes(tally->state))
		tally->unavailable =
			"the memory's nodes are recorded only with CONFIG_MEMORY_HOTPLUG.";
	return err;
}

static void stop(struct tally *tally)
{
	topology__exit(tally->state);
}

static int add(struct tally *tally, const struct access *access)
{
	s64 cpu = topology__cpu_node(tally->state, access->cpu);
	s64 memory = topology__memory_node(tally->state, access->phys);

	return tally__count_pair(tally, KEY((uintptr_t)access->place.object), PAIRS, cpu, memory,
				 access) ?:
	       tally__count_pair(tally->companion, KEY(cpu), PAIRS, cpu, memory, access);
}

static void add_locality(struct locality *sum, const struct entry *entry)
{
	members__for_each(pair, &entry->row->sets[PAIRS]) {
		if (!member__is_of(pair, entry) || (s64)pair->key[1] < 0 || (s64)pair->key[2] < 0)
			continue;
		if (pair->key[1] == pair->key[2])
			sum->local += pair->samples;
		else
			sum->remote += pair->samples;
	}
}

static void describe_locality(struct value *out, const struct entry *entry)
{
	struct locality sum = {};

	add_locality(&sum, entry);
	value__count(out, "local", sum.local);
	value__count(out, "remote", sum.remote);
	value__percent(out, "remote_percent", sum.remote, sum.local + sum.remote);
}

static void describe_node(struct value *out, const char *key, s64 node)
{
	value__known_if(value__count(out, key, node), node >= 0);
}

static void describe(const struct tally *tally __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	struct member *pairs = describe_sorted(out, members__by_samples(&entry->row->sets[PAIRS]));
	struct value *list;

	describe_object(out, row__object(entry->row));
	describe_locality(out, entry);
	list = value__list(out, "nodes");
	for (struct member *pair = pairs; pair && pair->samples; pair++) {
		struct value *item = member__is_of(pair, entry) ? value__record(list, NULL) : NULL;

		describe_node(item, "cpu_node", pair->key[1]);
		describe_node(item, "memory_node", pair->key[2]);
		value__count(item, "samples", pair->samples);
	}
	free(pairs);
}

static void find_remote(const struct tally *tally, const struct section *section,
			struct value *findings)
{
	const struct entry *entries = &tally->entries[section->first], *worst = entries;
	struct locality all = {};
	u64 most = 0;

	for (const struct entry *entry = entries; entry < entries + section->nr_rows; entry++) {
		u64 before = all.remote;

		add_locality(&all, entry);
		if (all.remote - before > most) {
			most = all.remote - before;
			worst = entry;
		}
	}
	if (all.remote >= FINDING_SAMPLES &&
	    100 * all.remote > FINDING_PERCENT * (all.local + all.remote))
		value__textf(findings, NULL,
			     "Remote memory: %.1f%% of the samples of %s are on another node than their CPU, most of all in %s. See --by node.",
			     100.0 * all.remote / (all.local + all.remote), section->event,
			     object_label(row__object(worst->row)));
}

static void conclude(const struct tally *tally, struct value *summary, struct value *findings,
		     struct value *notes __maybe_unused)
{
	struct value *nodes = value__list(summary, "nodes");

	for (int i = 0; i < tally->env->nr_numa_nodes; i++) {
		const struct numa_node *node = &tally->env->numa_nodes[i];
		struct value *item = value__record(nodes, NULL);

		value__count(item, "node", node->node);
		value__count(item, "cpus", has_cpus(node) ? perf_cpu_map__nr(node->map) : 0);
		value__bytes(item, "memory", node->mem_total * 1024);
	}
	for (size_t i = 0; i < tally->table.nr_sections; i++)
		find_remote(tally, &tally->table.sections[i], findings);
}

static bool memory_was_sampled(const struct tally *tally, u32 node)
{
	tally__for_each_row(row, tally) {
		members__for_each(pair, &row->sets[PAIRS]) {
			if (pair->key[2] == node)
				return true;
		}
	}
	return false;
}

/* The columns are the recording's nodes. */
static int matrix__finish(struct tally *tally)
{
	const struct perf_env *env = tally->env;
	struct matrix *matrix = tally->state;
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
		    (env->nr_numa_nodes <= NODE_COLUMNS || memory_was_sampled(tally, node->node)))
			column[shown++] = (struct column)COLUMN(names->path, names->heading);
	}
	tally->table.columns = matrix->columns;
	return 0;
}

static void matrix__describe(const struct tally *tally, const struct entry *entry,
			     struct value *out)
{
	const struct matrix *matrix = tally->state;
	u64 cpu_node = entry->row->key.word[0];
	struct value *memory;

	describe_node(out, "cpu_node", cpu_node);
	describe_locality(out, entry);
	memory = value__record(out, "memory");
	for (int i = 0; i < tally->env->nr_numa_nodes; i++) {
		const struct member *pair = members__find(&entry->row->sets[PAIRS],
			MEMBER((uintptr_t)entry->measure->source, cpu_node,
			       tally->env->numa_nodes[i].node));

		value__count(memory, matrix->names[i].path + strlen("memory."),
			     pair ? pair->samples : 0);
	}
}

static void matrix__stop(struct tally *tally)
{
	free(((struct matrix *)tally->state)->names);
}

static const struct view view_matrix = {
	.name = "matrix",
	.title = "Samples by the CPU's node and the memory's",
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.state_size = sizeof(struct matrix),
	.finish = matrix__finish,
	.describe = matrix__describe,
	.stop = matrix__stop,
};

const struct view view_node = {
	.name = "node",
	.title = "Local and remote memory",
	.if_empty = "No sample has a physical address.",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("local", "Local"),
		COLUMN("remote", "Remote"),
		COLUMN("remote_percent", "Remote%"),
		COLUMN_OBJECT,
		{}
	},
	.companion = &view_matrix,
	.needs = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CPU,
	.state_size = sizeof(struct topology),
	.start = start,
	.add = add,
	.describe = describe,
	.conclude = conclude,
	.stop = stop,
};
