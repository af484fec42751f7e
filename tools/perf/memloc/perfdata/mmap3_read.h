/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MMAP3_READ_H
#define __PERF_MEMLOC_MMAP3_READ_H

#include "util/event.h"
#include "util/sample.h"
#include "memloc/perfdata/mmap3.h"

struct build_id;
struct dso;
struct dso_id;

/*
 * Hands an MMAP3 record to the tool's mmap2 handler, as an MMAP2 record with
 * the inode. During that call, sample->mmap3 points to the original.
 */
int mmap3__deliver(const struct perf_tool *tool, union perf_event *event,
		   struct perf_sample *sample, struct machine *machine);

/* The record that a handler's @event stands for: the MMAP3, or else @event itself. */
static inline union perf_event *mmap3__original(union perf_event *event,
						const struct perf_sample *sample)
{
	if (event->header.type != PERF_RECORD_MMAP2 ||
	    (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return event;
	return sample && sample->mmap3 ? sample->mmap3 : event;
}

/* Makes @id tell builds apart. Returns @bid, filled in, or NULL if there is no build id. */
struct build_id *mmap3__identify_dso(const union perf_event *mmap3, struct dso_id *id,
				     struct build_id *bid);
/* For a mapping with no build id: keeps @dso from taking symbols from another file. */
void mmap3__vet_dso(const struct perf_record_mmap2 *record, struct dso *dso);

/*
 * For perf inject, which must not take a build id from the path: that may lead
 * to another file by now. @mmap3 is NULL for any other record. @all and @lazy
 * stand for --mmap2-buildid-all and --mmap2-buildids.
 */
void mmap3__give_build_id(const union perf_event *mmap3, struct dso *dso);
int mmap3__inject_build_id(const union perf_event *mmap3, union perf_event *mmap2, bool all,
			   bool lazy);

#endif /* __PERF_MEMLOC_MMAP3_READ_H */
