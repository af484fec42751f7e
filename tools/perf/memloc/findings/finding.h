/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FINDING_H
#define __PERF_MEMLOC_FINDING_H

struct inquiry;
struct value;

/*
 * Adds the lists "findings" and "finding_details" to @summary, with one item for each data
 * structure that matters, the costliest first. Source that cannot be shown gets @notes.
 */
void findings__publish(struct inquiry *inquiry, struct value *summary, struct value *notes);

#endif /* __PERF_MEMLOC_FINDING_H */
