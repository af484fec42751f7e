/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HOT_MEMORY_H
#define __PERF_MEMLOC_HOT_MEMORY_H

#include "memloc/views/table.h"

struct access_sites;

/* Adds "hot_memory" to the summary, and a line to the overview. @sites may be NULL. */
void report__add_hot_memory(struct report *report, const struct access_sites *sites);

#endif /* __PERF_MEMLOC_HOT_MEMORY_H */
