// SPDX-License-Identifier: GPL-2.0
/*
 * Watches what the target does to its memory, by page faults and system calls, and
 * what the kernel does to anyone's pages. The events have ring buffers of their own.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/syscall.h>
#include <linux/kernel.h>
#include <linux/mount.h>
#include <linux/sizes.h>
#include <api/fs/fs.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/threadmap.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/record.h"
#include "util/sample.h"
#include "util/thread_map.h"
#include "memloc/record/changes.h"
#include "memloc/record/rlimits.h"
#include "memloc/record/watch.h"

/* tools/ hides the system's <asm/unistd.h> behind a shorter one. */
#ifndef __NR_fsopen
#define __NR_fsopen	430
#define __NR_fsconfig	431
#define __NR_fsmount	432
#endif

/* For each CPU: 13,000 faults, several times what it can take between two rounds. */
#define WATCH_PAGES	128

/* The raw data of a system call tracepoint. */
struct syscall_trace {
	u8		common_and_number[16];
	unsigned long	values[4];	/* the first arguments, or the result */
};

/* The raw data of remove_migration_pte. That of remove_migration_pmd has no order. */
struct migration_trace {
	u8		common[8];
	unsigned long	addr, entry;
	int		order;
};

/* Where tracefs is not mounted, makes a mount that is attached nowhere and ends with its fd. */
static int open_tracefs(void)
{
	int context, mount = -1;

	if (tracefs__mountpoint())
		return open(tracefs__mountpoint(), O_RDONLY | O_CLOEXEC);

	context = syscall(__NR_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0)
		return -1;
	if (!syscall(__NR_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = syscall(__NR_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(context);
	return mount;
}

static struct evsel *watch__add(struct watch *watch, const struct record_opts *opts, u32 type,
				u64 config, u64 fields)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | fields,
		.read_format = PERF_FORMAT_ID,
		.sample_id_all = 1,
		.inherit = 1,
		.use_clockid = opts->use_clockid,
		.clockid = opts->clockid,
	};
	struct evsel *evsel = evsel__new(&attr);

	if (evsel) {
		evsel->ignore_missing_thread = true;
		evlist__add(watch->evlist, evsel);
	}
	return evsel;
}

static struct evsel *watch__trace(struct watch *watch, const struct record_opts *opts, int tracefs,
				  const char *name)
{
	char path[PATH_MAX];
	int id;

	snprintf(path, sizeof(path), "/proc/self/fd/%d/events/%s/id", tracefs, name);
	if (tracefs < 0 || filename__read_int(path, &id))
		return NULL;
	return watch__add(watch, opts, PERF_TYPE_TRACEPOINT, id, PERF_SAMPLE_RAW);
}

/* This is done by kernel threads and by other processes, so whole CPUs are watched. */
static struct evsel *watch__trace_cpus(struct watch *watch, const struct record_opts *opts,
				       int tracefs, const char *name)
{
	struct evsel *evsel = watch__trace(watch, opts, tracefs, name);

	if (evsel) {
		evsel->core.system_wide = true;
		evsel->core.attr.inherit = 0;
	}
	return evsel;
}

static void watch__add_moves(struct watch *watch, const struct record_opts *opts, int tracefs)
{
	/* The first three fire under locks that keep pagemap from showing the new page yet. */
	watch->migration = watch__trace_cpus(watch, opts, tracefs, "migrate/remove_migration_pte");
	watch->huge_migration = watch__trace_cpus(watch, opts, tracefs, "thp/remove_migration_pmd");
	watch->collapse = watch__trace_cpus(watch, opts, tracefs,
					    "huge_memory/mm_collapse_huge_page_isolate");
	watch->file_collapse = watch__trace_cpus(watch, opts, tracefs,
						 "huge_memory/mm_khugepaged_collapse_file");
	watch->merge = watch__trace_cpus(watch, opts, tracefs, "ksm/ksm_merge_with_ksm_page");
}

/* Never the recording's own map: opening an event drops the threads that have ended from it. */
static struct perf_thread_map *threads_to_watch(struct perf_thread_map *recorded,
						const struct target *target)
{
	int nr = perf_thread_map__nr(recorded);
	struct perf_thread_map *copy;

	/* Any thread of a process can change its memory. */
	if (target->tid && !target->pid)
		return thread_map__new_str(target->tid, NULL, UINT_MAX, /*all_threads=*/false);

	copy = perf_thread_map__new_array(nr, NULL);
	for (int i = 0; copy && i < nr; i++)
		perf_thread_map__set_pid(copy, i, perf_thread_map__pid(recorded, i));
	return copy;
}

static int watch__start(struct watch *watch, struct evlist *recorded, const struct target *target)
{
	struct perf_thread_map *threads = threads_to_watch(recorded->core.threads, target);
	/* And from any CPU. */
	struct perf_cpu_map *cpus = perf_cpu_map__new_online_cpus();
	int err = -ENOMEM;

	if (threads && cpus) {
		perf_evlist__set_maps(&watch->evlist->core, cpus, threads);
		evlist__set_id_pos(watch->evlist);
		err = evlist__open(watch->evlist);
		if (!err && evlist__mmap(watch->evlist, WATCH_PAGES))
			err = -errno;
	}
	perf_thread_map__put(threads);
	perf_cpu_map__put(cpus);
	return err;
}

static int watch__try(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		      bool pages, bool calls, int tracefs)
{
	int err = 0;

	watch->evlist = evlist__new();
	if (!watch->evlist)
		return -ENOMEM;
	if (pages) {
		watch->faults = watch__add(watch, opts, PERF_TYPE_SOFTWARE,
					   PERF_COUNT_SW_PAGE_FAULTS, PERF_SAMPLE_ADDR);
		if (calls)
			watch->madvise = watch__trace(watch, opts, tracefs, "syscalls/sys_enter_madvise");
		watch__add_moves(watch, opts, tracefs);
		err = watch->faults ? 0 : -ENOMEM;
	}
	if (calls) {
		watch->mremap_enter = watch__trace(watch, opts, tracefs, "syscalls/sys_enter_mremap");
		watch->mremap_exit = watch__trace(watch, opts, tracefs, "syscalls/sys_exit_mremap");
		watch->munmap = watch__trace(watch, opts, tracefs, "syscalls/sys_enter_munmap");
	}

	if (!err && !evlist__empty(watch->evlist))
		err = watch__start(watch, recorded, &opts->target);
	if (err)
		watch__close(watch);
	return err;
}

int watch__open(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		bool pages, bool calls)
{
	/* The kernel stamps tracepoints only with a clock that is safe in an NMI. */
	bool traceable = !opts->use_clockid || opts->clockid == CLOCK_MONOTONIC ||
			 opts->clockid == CLOCK_MONOTONIC_RAW;
	int tracefs = pages || calls ? open_tracefs() : -1;
	int err = -EINVAL;

	if (tracefs >= 0) {
		if (traceable)
			err = watch__try(watch, recorded, opts, pages, calls, tracefs);
		close(tracefs);
		if (!err)
			return 0;
		pr_warning("Cannot trace system calls (%s): following mremap() through /proc.\n",
			   !traceable ? "not with this --clockid" :
			   rlimits__explain(err) ? "see above" : strerror(-err));
	}
	return watch__try(watch, recorded, opts, pages, calls, -1);
}

void watch__close(struct watch *watch)
{
	evlist__delete(watch->evlist);
	*watch = (struct watch){};
}

void watch__pause(struct watch *watch, bool paused)
{
	int (*set)(struct evsel *evsel) = paused ? evsel__disable : evsel__enable;

	set(watch->faults);
	if (watch->madvise)
		set(watch->madvise);
}

static void parse_migration(const struct perf_sample *sample, bool huge, struct notice *notice)
{
	struct migration_trace trace = {};

	memcpy(&trace, sample->raw_data, min_t(size_t, sample->raw_size, sizeof(trace)));
	notice->kind = NOTICE_PAGES;
	notice->pid = CHANGE_ANY_PID;
	notice->addr = huge ? round_down(trace.addr, SZ_2M) : trace.addr;
	notice->len = huge ? SZ_2M : (u64)SZ_4K << trace.order;
}

int watch__parse(const struct watch *watch, union perf_event *event, struct notice *notice)
{
	struct evsel *evsel = evlist__event2evsel(watch->evlist, event);
	struct syscall_trace trace = {};
	struct perf_sample sample;

	if (!evsel || evsel__parse_sample(evsel, event, &sample))
		return -EFAULT;
	if (sample.raw_size)
		memcpy(&trace, sample.raw_data, min_t(size_t, sample.raw_size, sizeof(trace)));

	*notice = (struct notice){
		.pid = sample.pid,
		.tid = sample.tid,
		.time = sample.time,
		.addr = trace.values[0],
		.len = trace.values[1],
		.new_len = trace.values[2],
		.flags = trace.values[3],
	};
	if (event->header.type != PERF_RECORD_SAMPLE) {
		notice->kind = event->header.type == PERF_RECORD_LOST ? NOTICE_LOST :
									  NOTICE_OTHER;
	} else if (evsel == watch->faults) {
		/* One fault can refill a huge page. It is enough to see the old one discarded. */
		notice->kind = NOTICE_FAULT;
		notice->len = watch->madvise ? SZ_4K : SZ_2M;
		notice->addr = sample.addr;
	} else if (evsel == watch->migration || evsel == watch->huge_migration) {
		parse_migration(&sample, evsel == watch->huge_migration, notice);
	} else if (evsel == watch->collapse || evsel == watch->file_collapse) {
		notice->kind = NOTICE_COLLAPSE;
	} else if (evsel == watch->merge) {
		notice->kind = NOTICE_MERGE;
	} else if (evsel == watch->madvise) {
		notice->kind = NOTICE_PAGES;
		notice->len = round_up(notice->len, SZ_4K);
	} else if (evsel == watch->munmap) {
		notice->kind = NOTICE_MUNMAP;
	} else {
		notice->kind = evsel == watch->mremap_enter ? NOTICE_MREMAP_ENTER :
								NOTICE_MREMAP_EXIT;
	}
	return 0;
}
