/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TOPOLOGY_H
#define __PERF_MEMLOC_TOPOLOGY_H

#include <stdbool.h>
#include "util/hashmap.h"
#include "util/mem2node.h"

/**
 * struct topology - The NUMA nodes of the machine that made the recording.
 * @env: What the recording's header says of that machine.
 * @memory: The node of each range of physical addresses.
 * @blocks: A direct-mapped cache of that, by memory block. A search of the tree is mispredicted.
 * @cpus: The node of each CPU that has been asked about.
 *
 * All zeroes is an empty one.
 */
struct topology {
	struct perf_env	*env;
	struct mem2node	memory;
	struct {
		u64	number;	/* from 1 */
		int	node;
	}		blocks[512];
	struct hashmap	cpus;
};

int topology__init(struct topology *topology, struct perf_env *env);
void topology__exit(struct topology *topology);
bool topology__has_memory_nodes(const struct topology *topology);

/* These return -1 if the node is unknown. */
int topology__memory_node(struct topology *topology, u64 phys);
int topology__cpu_node(struct topology *topology, int cpu);

#endif /* __PERF_MEMLOC_TOPOLOGY_H */
