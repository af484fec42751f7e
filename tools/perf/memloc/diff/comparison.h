/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_COMPARISON_H
#define __PERF_MEMLOC_COMPARISON_H

#include "memloc/diff/pairing.h"

struct comparison;

/*
 * Reads the two recordings and compares them by the view that is called @by.
 * Returns NULL after printing why, through @say where that names what was recorded.
 */
struct comparison *comparison__run(const struct read_options inputs[NR_SIDES], const char *by,
				   void say(const char *text));
const struct report *comparison__report(const struct comparison *comparison);
void comparison__delete(struct comparison *comparison);

#endif /* __PERF_MEMLOC_COMPARISON_H */
