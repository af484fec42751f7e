/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FINDING_H
#define __PERF_MEMLOC_FINDING_H

struct access_site;
struct counts;
struct inquiry;
struct value;

/*
 * Adds the lists "findings" and "finding_details" to @summary, with one item for each data
 * structure that matters, the costliest first. Source that cannot be shown gets @notes.
 */
void findings__publish(struct inquiry *inquiry, struct value *summary, struct value *notes);

/* Adds "data", "variable" and "type" as a finding would, for the data of @counts and of @main. */
void findings__name_data(const struct inquiry *inquiry, const struct counts *counts,
			 const struct access_site *main, struct value *out);

#endif /* __PERF_MEMLOC_FINDING_H */
