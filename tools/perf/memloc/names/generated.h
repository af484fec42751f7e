/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_GENERATED_H
#define __PERF_MEMLOC_GENERATED_H

#include <stddef.h>
#include "memloc/model/place.h"

struct code_range;
struct dwarf_line;
struct fact;
struct locator;

/* Takes FACT_JIT_LINES and FACT_JIT_CODE. Returns 0 or -ENOMEM. */
int generated__apply_fact(struct locator *locator, const struct fact *fact);

/* As lines__find(), with room for MAX_JIT_FRAMES. */
size_t generated__lines(struct instruction code, struct dwarf_line *lines);
/* Whether the recording has the code of the instruction. If so, that and its loop are @range. */
bool generated__code(struct instruction code, struct code_range *range);

#endif /* __PERF_MEMLOC_GENERATED_H */
