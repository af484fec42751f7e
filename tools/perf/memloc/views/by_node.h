/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BY_NODE_H
#define __PERF_MEMLOC_BY_NODE_H

#include "memloc/views/view.h"

/* The samples of one event from one node's CPUs to one node's memory. Unknown is -1. */
struct route {
	struct member			member;
	struct route_key {
		const struct source	*source;
		int			cpu_node, memory_node;
	}				key;
};

DECLARE_SET(routes, struct route);

/* An object, or in the matrix the CPUs of a node. The other half of the key is 0. */
struct node_row {
	struct row			row;
	struct node_key {
		const struct object	*object;
		s64			cpu_node;
	}				key;
	struct {
		struct routes		routes;
	}				sets;
};

struct locality {
	u64 local, remote;
};

void locality__add(struct locality *sum, const struct entry *entry);

#endif /* __PERF_MEMLOC_BY_NODE_H */
