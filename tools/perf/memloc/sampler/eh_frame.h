/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_EH_FRAME_H
#define __PERF_MEMLOC_EH_FRAME_H

#include <stdbool.h>
#include <linux/types.h>

struct eh_index;
struct elf_reader;
struct cfg;

/**
 * struct extent - The code from one function's start to the next one's.
 * @start: The address of its first byte.
 * @end: The address after its last.
 * @entry: The address of the function's unwind entry, or 0 if it has none.
 */
struct extent {
	u64 start, end;
	u64 entry;
};

/* The index of the file's unwind table, to be freed by the caller; or NULL. */
struct eh_index *eh_index__read(const struct elf_reader *reader);
/* Narrows @extent, which holds @addr, to one function. @index may be NULL. */
void eh_index__narrow(const struct eh_index *index, const struct elf_reader *reader, u64 addr,
		      struct extent *extent);

/**
 * struct unwind_entry - What the unwind table says of one function.
 * @size: The length of its code, which can be less than its extent's. 0 if it has no entry.
 * @lsda: The address of its table of exception handlers, or 0.
 * @mid_frame: It starts with a stack frame already set up, as a cold part does.
 */
struct unwind_entry {
	u64	size;
	u64	lsda;
	bool	mid_frame;
};

struct unwind_entry extent__read_entry(const struct extent *extent,
				       const struct elf_reader *reader);
/*
 * Adds the places where an exception lands in the function that starts at @function
 * as targets of @cfg, which is at @base.
 */
void unwind_entry__add_landing_pads(const struct unwind_entry *entry,
				    const struct elf_reader *reader, u64 function,
				    struct cfg *cfg, u64 base);

#endif /* __PERF_MEMLOC_EH_FRAME_H */
