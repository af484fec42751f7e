/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_JUMP_TABLES_H
#define __PERF_MEMLOC_JUMP_TABLES_H

#include "memloc/code/cfg.h"

/**
 * struct surroundings - The memory around a graph's code, in a file or in a process.
 * @base: What to add to an address of the graph to get one here.
 * @code_start: The address at which the executable memory that holds it starts.
 * @code_end: The address at which that ends.
 * @read: Reads up to @size bytes at @addr, and returns how many there were.
 * @context: The first argument of @read.
 */
struct surroundings {
	u64	base;
	u64	code_start, code_end;
	size_t	(*read)(void *context, u64 addr, void *buf, size_t size);
	void	*context;
};

/* Adds the places that the computed jumps may go to. */
void cfg__follow_tables(struct cfg *cfg, const struct surroundings *around);
/* For one range at 0 that was cut out of longer code: adds the jumps into it from nearby. */
void cfg__scan_nearby(struct cfg *cfg, const struct surroundings *around);

#endif /* __PERF_MEMLOC_JUMP_TABLES_H */
