// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <perf/cpumap.h>
#include "util/env.h"
#include "memloc/model/number_map.h"
#include "memloc/model/topology.h"

int topology__init(struct topology *topology, struct perf_env *env)
{
	topology->env = env;
	number_map__init(&topology->cpus);
	if (!env->nr_memory_nodes || !env->memory_bsize)
		return 0;
	return mem2node__init(&topology->memory, env);
}

void topology__exit(struct topology *topology)
{
	mem2node__exit(&topology->memory);
	hashmap__clear(&topology->cpus);
}

bool topology__has_memory_nodes(const struct topology *topology)
{
	return topology->env->nr_numa_nodes == 1 || !RB_EMPTY_ROOT(&topology->memory.root);
}

int topology__memory_node(struct topology *topology, u64 phys)
{
	const struct perf_env *env = topology->env;
	u64 number;
	size_t at;

	/* Without CONFIG_MEMORY_HOTPLUG there are no memory blocks to look in. */
	if (RB_EMPTY_ROOT(&topology->memory.root))
		return env->nr_numa_nodes == 1 ? (int)env->numa_nodes[0].node : -1;

	number = phys / env->memory_bsize + 1;
	at = number % ARRAY_SIZE(topology->blocks);
	if (topology->blocks[at].number != number) {
		topology->blocks[at].number = number;
		topology->blocks[at].node = mem2node__node(&topology->memory, phys);
	}
	return topology->blocks[at].node;
}

/* perf_env__numa_node() gives the node's index, which is not its number if some are absent. */
int topology__cpu_node(struct topology *topology, int cpu)
{
	const struct perf_env *env = topology->env;
	long node;

	if (hashmap__find(&topology->cpus, cpu, &node))
		return node;
	for (int i = 0; cpu >= 0 && i < env->nr_numa_nodes; i++) {
		if (!perf_cpu_map__has(env->numa_nodes[i].map, (struct perf_cpu){ cpu }))
			continue;
		hashmap__add(&topology->cpus, cpu, env->numa_nodes[i].node);
		return env->numa_nodes[i].node;
	}
	return -1;
}
