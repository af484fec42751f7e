/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SHARING_FINDINGS_H
#define __PERF_MEMLOC_SHARING_FINDINGS_H

struct grouping;
struct value;

/* Adds the findings of the line view, whose table is made. */
void lines__find_sharing(const struct grouping *grouping, struct value *findings);

#endif /* __PERF_MEMLOC_SHARING_FINDINGS_H */
