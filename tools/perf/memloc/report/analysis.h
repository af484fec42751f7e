/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ANALYSIS_H
#define __PERF_MEMLOC_ANALYSIS_H

#include "memloc/views/view.h"

struct analysis;

/* Reads the recording, once for all views. Returns NULL after printing why. */
struct analysis *analysis__run(const struct analysis_options *options);
const struct report *analysis__report(const struct analysis *analysis);
/* The grouping of the view that was asked for. */
const struct grouping *analysis__main(const struct analysis *analysis);
void analysis__delete(struct analysis *analysis);

#endif /* __PERF_MEMLOC_ANALYSIS_H */
