/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LINES_H
#define __PERF_MEMLOC_LINES_H

#include <stddef.h>
#include <time.h>
#include <linux/compiler.h>
#include "memloc/model/place.h"

struct dso;

/**
 * struct dwarf_line - What DWARF says of one function that an instruction is part of.
 * @name: The function's plain name, or NULL.
 * @linkage_name: Its mangled name, or NULL.
 * @folder: Where the compiler ran, which is where a relative @file starts; or NULL.
 * @file: The source file, or NULL.
 * @line: The line in it, or 0.
 * @column: The column in that line, or 0.
 * @first_line: The line on which the function is defined, or 0.
 * @first_column: The column of its name there, or 0.
 */
struct dwarf_line {
	const char	*name, *linkage_name;
	const char	*folder, *file;
	unsigned int	line, column, first_line, first_column;
};

#ifdef HAVE_LIBDW_SUPPORT
/*
 * Fills in the function that holds @code, and then each that is inlined there, the
 * innermost last. Returns how many, at most @room; 0 if there is no debug info.
 */
size_t lines__find(struct instruction code, struct dwarf_line *lines, size_t room);
/* Sentences on why @dso has no debug info, or NULL if it has. */
const char *lines__problem(struct dso *dso);
/* When the file of @dso was last written, or 0 if that is unknown. */
struct timespec lines__built(struct dso *dso);
#else
#define LINES_NEED_LIBDW \
	"this perf was built without libdw, which reads lines and unwinds stacks. Install libdw-dev or elfutils-devel, and build it again."

static inline size_t lines__find(struct instruction code __maybe_unused,
				 struct dwarf_line *lines __maybe_unused,
				 size_t room __maybe_unused)
{
	return 0;
}

static inline struct timespec lines__built(struct dso *dso __maybe_unused)
{
	return (struct timespec){};
}

static inline const char *lines__problem(struct dso *dso __maybe_unused)
{
	return LINES_NEED_LIBDW;
}
#endif

#endif /* __PERF_MEMLOC_LINES_H */
