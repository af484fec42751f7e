/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_LOADED_H
#define __PERF_MEMLOC_PRELOAD_LOADED_H

#include "memloc/heap/preload/freestanding.h"

/**
 * struct loaded_file - The program, or a library in it.
 * @extent: Where it is mapped.
 * @unwind_table: Its .eh_frame_hdr section, or NULL.
 * @path: Its path, which is empty for the program.
 */
struct loaded_file {
	struct bounds	extent;
	const u8	*unwind_table;
	const char	*path;
};

/* Finds the file that has the code at @addr. */
bool loaded__find(u64 addr, struct loaded_file *file);
/* The same, but slower. It works while the loader is still starting the program. */
bool loaded__search(u64 addr, struct loaded_file *file);

/* The first definition of @name in the files after this library, or else NULL. */
void *loaded__next_symbol(const char *name);
/* The same for the files before it, which is to say the program. */
void *loaded__earlier_symbol(const char *name);

/* Whether any file has an undefined symbol of that name. */
bool loaded__refer_to(const char *name);

/* Stops exporting some of this library's symbols. What is bound to them stays so. */
void loaded__withdraw_symbols(bool is_unwanted(const char *name));

#endif /* __PERF_MEMLOC_PRELOAD_LOADED_H */
