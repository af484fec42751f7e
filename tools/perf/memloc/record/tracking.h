/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TRACKING_H
#define __PERF_MEMLOC_TRACKING_H

#include "util/event.h"

struct evsel;
struct mapping;

/* Room for a COMM or MMAP2 record, and for the sample id that follows it. */
union tracking_record {
	union perf_event	event;
	u8			with_id[sizeof(struct perf_record_mmap2) + 8 * sizeof(u64)];
};

/* These make a record without a sample id. */
void tracking_record__mapping(union tracking_record *record, const struct mapping *mapping,
			      u32 pid, u32 tid);
void tracking_record__comm(union tracking_record *record, const char *comm, u32 pid, u32 tid);

/* Makes it a record that the event @tracking wrote at @time. */
void tracking_record__add_id(union tracking_record *record, const struct evsel *tracking, u64 time);

#endif /* __PERF_MEMLOC_TRACKING_H */
