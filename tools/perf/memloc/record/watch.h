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

/* What is watched besides the calls of enum traced_call. All but the faults are of any process. */
enum watched {
	WATCHED_MIGRATION = CALL_MAX,	/* a small page was mapped again after moving */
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

enum notice_kind {
	NOTICE_PAGES,		/* the range may get other pages */
	NOTICE_FAULT,		/* the same, for the aligned range of that length around it */
	NOTICE_COLLAPSE,
	NOTICE_MERGE,
	NOTICE_MREMAP_ENTER,
	NOTICE_MREMAP_EXIT,
	NOTICE_MUNMAP,
	NOTICE_LOST,
	NOTICE_OTHER,
};

/**
 * struct notice - What one record of a watched event says.
 * @kind: What happened.
 * @pid: The process that it happened to, or CHANGE_ANY_PID if that is not known.
 * @tid: The thread.
 * @time: When, by the clock of the samples.
 * @addr: The start of the range. On return from mremap(), it is the result.
 * @len: The length of the range.
 * @new_len: The length that mremap() is asked for.
 * @flags: The flags that mremap() is given.
 */
struct notice {
	enum notice_kind	kind;
	u32			pid, tid;
	u64			time;
	u64			addr;
	u64			len, new_len, flags;
};

/* Call before the events of @recorded open, so that no process is sampled and not hooked. */
void watch__hook_calls(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		       bool pages);
/* Watches the target of @recorded. What only tracepoints show is watched if they may be used. */
int watch__open(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		bool pages, bool calls);
void watch__close(struct watch *watch);

/* Stops or resumes watching the target's page faults and madvise() calls. */
void watch__pause(struct watch *watch, bool paused);

int watch__parse(const struct watch *watch, union perf_event *event, struct notice *notice);

#endif /* __PERF_MEMLOC_WATCH_H */
