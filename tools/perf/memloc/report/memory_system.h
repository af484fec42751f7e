/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MEMORY_SYSTEM_H
#define __PERF_MEMLOC_MEMORY_SYSTEM_H

#include "memloc/views/table.h"

struct access_site;
struct recording;

/*
 * Says which caches the estimates took, and how fast memory is. @sweep is the site that
 * loses most to bandwidth, or NULL. Without @shown, it adds only the fields.
 */
void report__add_memory_system(struct report *report, const struct recording *recording,
			       const struct access_site *sweep, bool shown);

#endif /* __PERF_MEMLOC_MEMORY_SYSTEM_H */
