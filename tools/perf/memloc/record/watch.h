/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_WATCH_H
#define __PERF_MEMLOC_WATCH_H

#include <stdbool.h>
#include <linux/types.h>
#include "memloc/record/call_hooks.h"
#include "memloc/record/tracepoint.h"

struct evlist;
struct evsel;
struct record_opts;
union perf_event;

/* The calls and the faults are the target's. The others are of any process. */
enum watched {
	WATCHED_MUNMAP,		/* with hooks, also mremap() */
	WATCHED_MREMAP,
	WATCHED_MREMAP_RETURN,
	WATCHED_MADVISE,	/* with hooks, all calls that change pages */
	WATCHED_MIGRATION,	/* a small page was mapped again after moving */
	WATCHED_HUGE_MIGRATION,
	WATCHED_COLLAPSE,	/* anonymous pages are about to be copied into a large one */
	WATCHED_FILE_COLLAPSE,	/* pages of a file have been */
	WATCHED_MERGE,		/* a page was replaced with an equal one */
	WATCHED_FAULTS,
	WATCHED_MAX,
};

/**
 * struct watch - Events that tell the recorder about the target's memory. None is written.
 * @hooks: What reports the system calls, or NULL if that is left to their tracepoints.
 * @evlist: The events, with ring buffers of their own, or NULL if nothing is watched.
 * @events: The same by what they watch. One that is not watched is NULL.
 * @layouts: Where the samples of each have their numbers.
 */
struct watch {
	struct call_hooks	*hooks;
	struct evlist		*evlist;
	struct evsel		*events[WATCHED_MAX];
	struct tracepoint	layouts[WATCHED_MAX];
};

/* Call before the events of @recorded open, so that no process is sampled and not hooked. */
void watch__hook_calls(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		       bool pages);
/* Watches the target of @recorded. What only tracepoints show is watched if they may be used. */
int watch__open(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		bool pages, bool calls);
void watch__close(struct watch *watch);

/* Whether each munmap() and mremap() gives a notice. */
bool watch__sees_mappings(const struct watch *watch);

/* Stops or resumes watching the target's page faults and madvise() calls. */
void watch__pause(struct watch *watch, bool paused);

int watch__parse(const struct watch *watch, union perf_event *event, struct notice *notice);

#endif /* __PERF_MEMLOC_WATCH_H */
