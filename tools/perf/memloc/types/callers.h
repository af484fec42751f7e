/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CALLERS_H
#define __PERF_MEMLOC_CALLERS_H

#include "memloc/names/debug_file.h"

#define MAX_CALLERS	4

/**
 * struct callers - The functions that call one function.
 * @functions: The first few of them.
 * @nr: How many those are.
 * @nr_uses: In how many places it is called, or has its address taken.
 * @are_all: It can have no other callers.
 */
struct callers {
	Dwarf_Die	functions[MAX_CALLERS];
	int		nr, nr_uses;
	bool		are_all;
};

struct call_index;

/* NULL for a binary that is too large, or not linked yet. The caller frees the result. */
struct call_index *call_index__new(struct debug_file *file);
struct callers call_index__find(const struct call_index *index, struct debug_file *file, u64 entry);

#endif /* __PERF_MEMLOC_CALLERS_H */
