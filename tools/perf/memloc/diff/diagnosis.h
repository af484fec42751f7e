/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DIAGNOSIS_H
#define __PERF_MEMLOC_DIAGNOSIS_H

#include "memloc/diff/runner.h"

struct runtime;

/**
 * struct diagnosis - What one recording of a command says that remedies could work on.
 * @usage: How the recorded run went. The rest is known only if that ended well.
 * @verdict: That of its report.
 * @runtime: What allocates the memory of its busiest program, or NULL if that is unknown.
 * @has_huge_pages: Whether that has been told to use huge pages already.
 * @keeps_memory: Whether it has been told to keep freed memory.
 * @waits: Whether it waits for memory for a part of its time that is worth a trial.
 * @in_kernel: The same for time in the kernel, such as page faults.
 * @in_allocator: The same for time in malloc() and its kin.
 * @nr_nodes: How many NUMA nodes have memory.
 * @node: The first that has CPUs too.
 */
struct diagnosis {
	struct usage		usage;
	char			verdict[512];
	const struct runtime	*runtime;
	bool			has_huge_pages, keeps_memory;
	bool			waits, in_kernel, in_allocator;
	unsigned int		nr_nodes, node;
};

/* Records one run of @command. Prints its errors. */
int diagnose(struct runner *runner, const struct command *command, struct diagnosis *diagnosis);

#endif /* __PERF_MEMLOC_DIAGNOSIS_H */
