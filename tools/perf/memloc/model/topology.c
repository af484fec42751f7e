// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <perf/cpumap.h>
#include "util/env.h"
#include "memloc/model/topology.h"

int topology__init(struct topology *topology, struct perf_env *env)
{
	topology->env = env;
	if (!env->nr_memory_nodes || !env->memory_bsize)
		return 0;
	return mem2node__init(&topology->memory, env);
}

void topology__exit(struct topology *topology)
{
	mem2node__exit(&topology->memory);
	free(topology->cpus.slots);
}

bool topology__has_memory_nodes(const struct topology *topology)
{
	return topology->env->nr_numa_nodes == 1 || !RB_EMPTY_ROOT(&topology->memory.root);
}

int topology__memory_node(struct topology *topology, u64 phys)
{
	/* Without CONFIG_MEMORY_HOTPLUG there are no memory blocks to look in. */
	if (RB_EMPTY_ROOT(&topology->memory.root) && topology->env->nr_numa_nodes == 1)
		return topology->env->numa_nodes[0].node;
	return mem2node__node(&topology->memory, phys);
}

/* perf_env__numa_node() gives the node's index, which is not its number if some are absent. */
int topology__cpu_node(struct topology *topology, int cpu)
{
	const struct perf_env *env = topology->env;
	struct member *known = members__find(&topology->cpus, MEMBER(cpu));

	if (known)
		return known->note;
	for (int i = 0; cpu >= 0 && i < env->nr_numa_nodes; i++) {
		if (!perf_cpu_map__has(env->numa_nodes[i].map, (struct perf_cpu){ cpu }))
			continue;
		known = members__count(&topology->cpus, MEMBER(cpu), 1, 0);
		if (known)
			known->note = env->numa_nodes[i].node;
		return env->numa_nodes[i].node;
	}
	return -1;
}
