/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SUMMARY_H
#define __PERF_MEMLOC_SUMMARY_H

#include "memloc/read/recording.h"
#include "memloc/views/table.h"

struct access_sites;
struct rows;

/* Fills in what does not depend on a view, and gives the list of notes that views add to. */
void report__summarize(struct report *report, const struct recording *recording,
		       const struct access_sites *sites, struct value **notes);
/* Makes a summary that has its findings fit one screen, and says where the rest is. */
void report__make_brief(struct report *report);
/* Adds what is missing from @rows to the record @partial under @name, and to @notes. */
void describe_bounds(struct value *partial, struct value *notes, const char *name,
		     const struct rows *rows);

#endif /* __PERF_MEMLOC_SUMMARY_H */
