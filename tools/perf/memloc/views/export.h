/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_EXPORT_H
#define __PERF_MEMLOC_EXPORT_H

#include "memloc/views/view.h"

/*
 * The view behind the formats that other viewers read. @by is "stack" for the stack
 * of the code, or "alloc" for that of the allocation. Returns NULL for anything else.
 *
 * Every sample is in one row. A row has "period", "comm", and "stack", whose frames go
 * from the innermost outward and have "label", "file", "line" and "binary". Where they
 * are known, it also has "object", "symbol", "site", "type", "field" and "data_level".
 */
const struct view *export_view__find(const char *by);

#endif /* __PERF_MEMLOC_EXPORT_H */
