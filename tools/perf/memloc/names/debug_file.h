/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DEBUG_FILE_H
#define __PERF_MEMLOC_DEBUG_FILE_H

#include <stdbool.h>
#include <time.h>
#include <elfutils/libdwfl.h>
#include <linux/types.h>
#include "util/hashmap.h"

struct cfg;
struct code_index;
struct code_range;
struct dso;
struct globals;
struct map;

/**
 * struct debug_file - A binary's code, and the DWARF that describes it.
 * @dso: perf's record of the binary, or NULL if it was opened by path.
 * @elf: The binary itself. It is NULL if no file with its build id was found.
 * @dwarf: Its debug info, wherever that lay. It is NULL if there is none.
 * @problem: Sentences for the user if debug info is missing: which file, why, what to do.
 * @damaged: Some of the DWARF could not be read. Whoever finds that sets this.
 * @is_zstd: The debug info is compressed with zstd.
 * @has_go_functions: go_functions__load() has read it.
 * @written: When the binary was last written, or 0 if that is unknown.
 * @dwfl: The libdwfl session that owns @elf and @dwarf.
 * @module: The one module of that session.
 * @index: Finds units and functions by address. It is built on first use.
 * @globals: Its symbols by address, likewise.
 * @definitions: The functions that have a body in @dwarf, for folded_functions.c.
 * @has_definitions: Those have been read.
 * @loops: The code in which a loop was last looked for, or NULL.
 *
 * All addresses here are those of the ELF file, as objdump prints them.
 */
struct debug_file {
	struct dso		*dso;
	Elf			*elf;
	Dwarf			*dwarf;
	const char		*problem;
	bool			damaged, is_zstd, has_go_functions;
	struct timespec		written;
	Dwfl			*dwfl;
	Dwfl_Module		*module;
	struct code_index	*index;
	struct globals		*globals;
	struct hashmap		definitions;
	bool			has_definitions;
	struct cfg		*loops;
};

/*
 * Opens the files of @dso on the first call, and keeps them until
 * binary__forget_names(). Returns NULL only if memory runs out.
 */
struct debug_file *debug_file__of(struct dso *dso);

/* For a binary that is in no recording. The caller deletes it. */
struct debug_file *debug_file__open(const char *path);
void debug_file__delete(struct debug_file *file);

/* Its @problem and what to do about it, which takes a while to find out; or NULL. */
const char *debug_file__problem(struct debug_file *file);

/* Converts what map__map_ip() gave for code in @map to an address of the file. */
bool debug_file__address(struct debug_file *file, struct map *map, u64 map_ip, u64 *address);

/* For globals__find() and its like. */
const struct globals *debug_file__globals(struct debug_file *file);
/* The file's bytes from @address to the end of their section, which is @size away; or NULL. */
const u8 *debug_file__bytes(struct debug_file *file, u64 address, size_t *size);

/* The control-flow graph of @ranges, whose bytes this finds. NULL if they cannot be decoded. */
struct cfg *debug_file__cfg(struct debug_file *file, struct code_range *ranges, size_t nr);

/*
 * The unit with the code at @address. With split DWARF that is the skeleton,
 * which has the line table.
 */
bool debug_file__unit(struct debug_file *file, u64 address, Dwarf_Die *unit);

/* The DW_TAG_subprogram with the code at @address. It reads that one unit, once. */
bool debug_file__function(struct debug_file *file, u64 address, Dwarf_Die *function);

#endif /* __PERF_MEMLOC_DEBUG_FILE_H */
