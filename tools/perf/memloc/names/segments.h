/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SEGMENTS_H
#define __PERF_MEMLOC_SEGMENTS_H

/*
 * A position in a binary is a file offset, and a .bss goes on where its data ends. If
 * other segments follow the .bss, as with -mcmodel=medium, that gives two variables one
 * position. In such a binary, a position is the distance from its start in memory.
 */

#include <stddef.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct dso;
struct machine;
struct map;
struct symbol;

/**
 * struct segments - The layout of a binary whose positions are distances in memory.
 * @base: The address in the ELF file that has position 0.
 * @code_shift: The position of its code, less the file offset of that code.
 * @variables: Its variables by position, once they have been read.
 */
struct segments {
	u64		base;
	u64		code_shift;
	struct dso	*variables;
};

#ifdef HAVE_LIBELF_SUPPORT
/* NULL for an ordinary binary. The result lives until binary__forget_names(). */
struct segments *segments__if_overlapping(struct map *map, struct machine *machine);
struct symbol *segments__variable(struct segments *segments, struct map *map, u64 position);
#else
static inline struct segments *segments__if_overlapping(struct map *map __maybe_unused,
							struct machine *machine __maybe_unused)
{
	return NULL;
}

static inline struct symbol *segments__variable(struct segments *segments __maybe_unused,
						struct map *map __maybe_unused,
						u64 position __maybe_unused)
{
	return NULL;
}
#endif

#endif /* __PERF_MEMLOC_SEGMENTS_H */
