/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_WATCH_H
#define __PERF_MEMLOC_WATCH_H

#include <stdbool.h>
#include <linux/types.h>

struct evlist;
struct evsel;
struct record_opts;
union perf_event;

/**
 * struct watch - Events that tell the recorder about the target's memory. None is written.
 * @evlist: All of them, with ring buffers of their own, or NULL if nothing is watched.
 * @faults: The page faults. Like the others, it is NULL if it is not watched.
 * @madvise: The entries to madvise().
 * @mremap_enter: The entries to mremap().
 * @mremap_exit: The returns from mremap().
 * @munmap: The entries to munmap().
 * @migration: The small pages that were mapped again after moving, in any process.
 * @huge_migration: The same for huge pages.
 * @collapse: Anonymous pages are about to be copied into a large one, in any process.
 * @file_collapse: Pages of a file have been.
 * @merge: A page was replaced with an equal one, in any process.
 */
struct watch {
	struct evlist	*evlist;
	struct evsel	*faults, *madvise, *mremap_enter, *mremap_exit, *munmap;
	struct evsel	*migration, *huge_migration, *collapse, *file_collapse, *merge;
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

/* Watches the target of @recorded. What only tracepoints show is watched if they may be used. */
int watch__open(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		bool pages, bool calls);
void watch__close(struct watch *watch);

/* Stops or resumes watching the target's page faults and madvise() calls. */
void watch__pause(struct watch *watch, bool paused);

int watch__parse(const struct watch *watch, union perf_event *event, struct notice *notice);

#endif /* __PERF_MEMLOC_WATCH_H */
