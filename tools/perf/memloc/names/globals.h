/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_GLOBALS_H
#define __PERF_MEMLOC_GLOBALS_H

#include "memloc/names/debug_file.h"

/* A variable or a function in the symbol table. */
struct global {
	u64		start, size;
	const char	*name;		/* as the linker knows it */
	bool		is_local, is_function;
};

struct globals *globals__new(struct debug_file *file);
void globals__delete(struct globals *globals);
/* The variable that holds @address, or NULL. DWARF is slow to say where one ends. */
const struct global *globals__find(const struct globals *globals, u64 address);

/* Compilers and linkers keep one copy of functions that have the same code. */
enum folding {
	FOLDING_NONE,
	FOLDING_TEMPLATE,	/* they are instances of one template of the C++ library */
	FOLDING_OTHER,
};

enum folding globals__folding(struct globals *globals, u64 address);
/*
 * Lists a name for each function whose code is at @address, up to @room, and returns
 * how many. An alias with an ordinary name counts as one. A name that starts with "_"
 * counts only if the DWARF gives it a body.
 */
size_t globals__functions_at(struct globals *globals, u64 address, const char **names,
			     size_t room);

#endif /* __PERF_MEMLOC_GLOBALS_H */
