/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_GLOBALS_H
#define __PERF_MEMLOC_GLOBALS_H

#include <stdbool.h>
#include <elfutils/libdwfl.h>
#include <linux/types.h>

/* A variable or a function in the symbol table. */
struct global {
	u64		start, size;
	const char	*name;		/* as the linker knows it */
	bool		is_local, is_function;
};

/* The caller frees the result. If memory runs out it is NULL, which the rest take for empty. */
struct globals *globals__new(Dwfl_Module *module);
/* The symbol that holds @address, or NULL. DWARF is slow to say where a variable ends. */
const struct global *globals__find(const struct globals *globals, u64 address);
/* Returns how many symbols the function at @address has. They lie in a row from @first on. */
size_t globals__function_at(const struct globals *globals, u64 address,
			    const struct global **first);

#endif /* __PERF_MEMLOC_GLOBALS_H */
