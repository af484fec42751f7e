/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_GLOBALS_H
#define __PERF_MEMLOC_GLOBALS_H

#include "memloc/names/debug_file.h"

/* A variable in the symbol table. DWARF is slow to say where one ends. */
struct global {
	u64		start, size;
	const char	*name;		/* as the linker knows it */
	bool		is_local;
};

struct globals *globals__new(struct debug_file *file);
void globals__delete(struct globals *globals);
const struct global *globals__find(const struct globals *globals, u64 address);

#endif /* __PERF_MEMLOC_GLOBALS_H */
