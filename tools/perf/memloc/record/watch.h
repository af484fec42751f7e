/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_WATCH_H
#define __PERF_MEMLOC_WATCH_H

#include <stdbool.h>
#include <linux/types.h>

struct evlist;
struct evsel;
struct record_opts;
union perf_event;

/* Events that tell the recorder about the target's memory, and that are not written. */
struct watch {
	struct evlist	*evlist;	/* NULL if nothing is watched */
	struct evsel	*faults, *madvise, *mremap_enter, *mremap_exit;
};

struct sighting {
	enum {
		SIGHTING_PAGES,		/* the range may get other pages */
		SIGHTING_MREMAP_ENTER,
		SIGHTING_MREMAP_EXIT,
		SIGHTING_LOST,
		SIGHTING_OTHER,
	} kind;
	u32	pid, tid;
	u64	time;
	u64	addr;		/* of the range, the old mapping, or the result */
	u64	len, new_len;
};

/* Watches the target of @recorded. What only tracepoints show is watched if they may be used. */
int watch__open(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		bool pages, bool mremap);
void watch__close(struct watch *watch);

int watch__parse(const struct watch *watch, union perf_event *event, struct sighting *sighting);

#endif /* __PERF_MEMLOC_WATCH_H */
