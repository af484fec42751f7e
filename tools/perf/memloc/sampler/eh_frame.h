/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_EH_FRAME_H
#define __PERF_MEMLOC_EH_FRAME_H

#include <stdbool.h>
#include <linux/types.h>

struct eh_index;
struct elf_reader;
struct routine;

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

/*
 * Adds the places where an exception lands in the function of @extent as targets
 * of @routine, which is at @base. Returns whether the function starts with a stack
 * frame already set up, as the part that a compiler has split off another does.
 */
bool extent__read_entry(const struct extent *extent, const struct elf_reader *reader,
			struct routine *routine, u64 base);

#endif /* __PERF_MEMLOC_EH_FRAME_H */
