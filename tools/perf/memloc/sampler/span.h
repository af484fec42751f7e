/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SPAN_H
#define __PERF_MEMLOC_SPAN_H

#include "memloc/sampler/eh_frame.h"

/* Outside the functions of the unwind table, a span holds whole windows of this size. */
#define SPAN_WINDOW	256

/**
 * struct span - The stretch of a file's code that is decoded for the sake of an address.
 * @start: The address of its first byte.
 * @end: The address after its last.
 * @good_start: From here on, an instruction has enough of its function around it.
 *	That is @start if a function is known to start there.
 * @good_end: The same for the other side.
 * @entry: The unwind entry of the function that holds the address, or zeros.
 * @exact: The span is that function.
 */
struct span {
	u64			start, end;
	u64			good_start, good_end;
	struct unwind_entry	entry;
	bool			exact;
};

/* @extent holds @addr. */
struct span span__find(const struct elf_reader *reader, const struct extent *extent, u64 addr);

#endif /* __PERF_MEMLOC_SPAN_H */
