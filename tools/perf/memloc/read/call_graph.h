/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CALL_GRAPH_H
#define __PERF_MEMLOC_CALL_GRAPH_H

#include "memloc/names/call_stack.h"
#include "memloc/read/unwind.h"

struct access;
struct locator;
struct machine;
struct perf_sample;

/**
 * struct call_graph - Turns what -g or --call-graph dwarf recorded into call stacks.
 * @stacks: The stacks so far.
 * @unwinder: Reads the copies of the user's stack.
 */
struct call_graph {
	struct call_stacks	stacks;
	struct unwinder		unwinder;
};

void call_graph__init(struct call_graph *graph);
void call_graph__exit(struct call_graph *graph);

/* Sets the stack of @access, whose code is known, if @sample has one. Returns 0 or -ENOMEM. */
int call_graph__resolve(struct call_graph *graph, struct locator *locator, struct machine *machine,
			const struct perf_sample *sample, struct access *access);

#endif /* __PERF_MEMLOC_CALL_GRAPH_H */
