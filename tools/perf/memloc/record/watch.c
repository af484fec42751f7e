// SPDX-License-Identifier: GPL-2.0
/*
 * Watches what the target does to its memory, by page faults and system calls, and
 * what the kernel does to anyone's pages. The events have ring buffers of their own.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/threadmap.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/record.h"
#include "util/sample.h"
#include "util/thread_map.h"
#include "memloc/compat.h"
#include "memloc/record/changes.h"
#include "memloc/record/rlimits.h"
#include "memloc/record/watch.h"

/* For each CPU: 13,000 faults, several times what it can take between two rounds. */
#define WATCH_PAGES	128

static const struct {
	enum notice_kind	kind;
	const char		*tracepoint;
	const char		*fields[TRACEPOINT_FIELDS];
} kinds[WATCHED_MAX] = {
	[WATCHED_MUNMAP]	= { NOTICE_MUNMAP, "syscalls/sys_enter_munmap", { "addr", "len" } },
	[WATCHED_MREMAP]	= { NOTICE_MREMAP_ENTER, "syscalls/sys_enter_mremap",
				    { "addr", "old_len", "new_len", "flags" } },
	[WATCHED_MREMAP_RETURN] = { NOTICE_MREMAP_EXIT, "syscalls/sys_exit_mremap", { "ret" } },
	[WATCHED_MADVISE]	= { NOTICE_PAGES, "syscalls/sys_enter_madvise",
				    { "start", "len_in" } },
	/* The first three fire under locks that keep pagemap from showing the new page yet. */
	[WATCHED_MIGRATION]	= { NOTICE_PAGES, "migrate/remove_migration_pte",
				    { "addr", "order" } },
	[WATCHED_HUGE_MIGRATION] = { NOTICE_PAGES, "thp/remove_migration_pmd", { "addr" } },
	[WATCHED_COLLAPSE]	= { NOTICE_COLLAPSE,
				    "huge_memory/mm_collapse_huge_page_isolate", {} },
	[WATCHED_FILE_COLLAPSE]	= { NOTICE_COLLAPSE,
				    "huge_memory/mm_khugepaged_collapse_file", {} },
	[WATCHED_MERGE]		= { NOTICE_MERGE, "ksm/ksm_merge_with_ksm_page", {} },
	[WATCHED_FAULTS]	= { NOTICE_FAULT, NULL, {} },
};

static const struct tracepoint hook_layout = {
	.fields = { { 8, 8 }, { 16, 8 }, { 24, 8 }, { 32, 8 }, { 40, 8 }, { 48, 8 }, { 56, 8 },
		    { 64, 8 } },
};

static bool watch__is_hooked(const struct watch *watch, int which)
{
	return watch->hooks && which <= WATCHED_MADVISE;
}

static int watch__add(struct watch *watch, const struct record_opts *opts, int which, u32 type,
		      u64 config)
{
	/* Pages are moved by kernel threads and other processes. A hook picks its tasks itself. */
	bool whole_cpus = watch__is_hooked(watch, which) ||
			  (which >= WATCHED_MIGRATION && which != WATCHED_FAULTS);
	u64 fields = which == WATCHED_FAULTS ? PERF_SAMPLE_ADDR : PERF_SAMPLE_RAW;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | fields,
		.read_format = PERF_FORMAT_ID,
		.sample_id_all = 1,
		.inherit = !whole_cpus,
		.use_clockid = opts->use_clockid,
		.clockid = opts->clockid,
	};
	struct evsel *evsel = evsel__new(&attr);

	if (!evsel)
		return -ENOMEM;
	evsel->ignore_missing_thread = true;
	evsel->core.system_wide = whole_cpus;
	evlist__add(watch->evlist, evsel);
	watch->events[which] = evsel;
	return 0;
}

/* What this kernel cannot report is left out. */
static int watch__trace(struct watch *watch, const struct record_opts *opts, int which, int tracefs)
{
	struct tracepoint *point = &watch->layouts[which];

	if (watch__is_hooked(watch, which)) {
		if (which != WATCHED_MUNMAP && which != WATCHED_MADVISE)
			return 0;
		*point = hook_layout;
		return watch__add(watch, opts, which, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT);
	}
	if (tracefs < 0 ||
	    !tracepoint__find(point, tracefs, kinds[which].tracepoint, kinds[which].fields))
		return 0;
	return watch__add(watch, opts, which, PERF_TYPE_TRACEPOINT, point->id);
}

/* Never the recording's own map: opening an event drops the threads that have ended from it. */
static struct perf_thread_map *threads_to_watch(struct perf_thread_map *recorded,
						const struct target *target)
{
	int nr = perf_thread_map__nr(recorded);
	struct perf_thread_map *copy;

	/* Any thread of a process can change its memory. */
	if (target->tid && !target->pid)
		return thread_map__new_str(target->tid, NULL, /*all_threads=*/false);

	copy = perf_thread_map__new_array(nr, NULL);
	for (int i = 0; copy && i < nr; i++)
		perf_thread_map__set_pid(copy, i, perf_thread_map__pid(recorded, i));
	return copy;
}

static int watch__start(struct watch *watch, struct evlist *recorded, const struct target *target)
{
	struct perf_thread_map *threads = threads_to_watch(evlist__core(recorded)->threads, target);
	/* And from any CPU. */
	struct perf_cpu_map *cpus = perf_cpu_map__new_online_cpus();
	int err = -ENOMEM;

	if (threads && cpus) {
		perf_evlist__set_maps(evlist__core(watch->evlist), cpus, threads);
		evlist__set_id_pos(watch->evlist);
		err = evlist__open(watch->evlist);
		if (!err && evlist__do_mmap(watch->evlist, WATCH_PAGES))
			err = -errno;
	}
	if (!err && watch->hooks)
		err = call_hooks__connect(watch->hooks, watch->events[WATCHED_MUNMAP],
					  watch->events[WATCHED_MADVISE]);
	perf_thread_map__put(threads);
	perf_cpu_map__put(cpus);
	return err;
}

static void watch__close_events(struct watch *watch)
{
	evlist__put(watch->evlist);
	*watch = (struct watch){ .hooks = watch->hooks };
}

static int watch__try(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		      bool pages, bool calls, int tracefs)
{
	int err = 0;

	watch->evlist = evlist__new();
	if (!watch->evlist)
		return -ENOMEM;
	if (pages)
		err = watch__add(watch, opts, WATCHED_FAULTS, PERF_TYPE_SOFTWARE,
				 PERF_COUNT_SW_PAGE_FAULTS);
	for (int which = 0; which < WATCHED_FAULTS && !err; which++) {
		if ((calls || which > WATCHED_MADVISE) && (pages || which < WATCHED_MADVISE))
			err = watch__trace(watch, opts, which, tracefs);
	}

	if (!err && !evlist__empty(watch->evlist))
		err = watch__start(watch, recorded, &opts->target);
	if (err)
		watch__close_events(watch);
	return err;
}

void watch__hook_calls(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		       bool pages)
{
	struct perf_thread_map *threads = threads_to_watch(recorded->core.threads, &opts->target);

	if (threads)
		watch->hooks = call_hooks__new(threads, pages);
	perf_thread_map__put(threads);
}

int watch__open(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		bool pages, bool calls)
{
	/* The kernel stamps tracepoints only with a clock that is safe in an NMI. */
	bool traceable = !opts->use_clockid || opts->clockid == CLOCK_MONOTONIC ||
			 opts->clockid == CLOCK_MONOTONIC_RAW;
	int tracefs = pages || (calls && !watch->hooks) ? tracefs__open() : -1;
	int err = -EINVAL;

	if (tracefs >= 0 && traceable)
		err = watch__try(watch, recorded, opts, pages, calls, tracefs);
	if (tracefs >= 0)
		close(tracefs);
	if (err && watch->hooks)
		err = watch__try(watch, recorded, opts, pages, calls, -1);
	if (!err && !watch->hooks && watch->events[WATCHED_MUNMAP])
		pr_warning(WITHOUT_HOOKS ", tracing mremap() slows the system calls of all processes. --no-trace-calls avoids that.\n");
	if (!err)
		return 0;

	if (calls && (tracefs >= 0 || watch->hooks))
		pr_warning("Cannot trace system calls (%s): following mremap() through /proc.\n",
			   !traceable && !watch->hooks ? "not with this --clockid" :
			   rlimits__explain(err) ? "see above" : strerror(-err));
	watch__close(watch);
	return watch__try(watch, recorded, opts, pages, calls, -1);
}

void watch__close(struct watch *watch)
{
	call_hooks__delete(watch->hooks);
	watch->hooks = NULL;
	watch__close_events(watch);
}

bool watch__sees_mappings(const struct watch *watch)
{
	return watch->hooks || (watch->events[WATCHED_MUNMAP] && watch->events[WATCHED_MREMAP] &&
				watch->events[WATCHED_MREMAP_RETURN]);
}

void watch__pause(struct watch *watch, bool paused)
{
	int (*set)(struct evsel *evsel) = paused ? evsel__disable : evsel__enable;

	set(watch->events[WATCHED_FAULTS]);
	if (watch->events[WATCHED_MADVISE])
		set(watch->events[WATCHED_MADVISE]);
}

int watch__parse(const struct watch *watch, union perf_event *event, struct notice *notice)
{
	struct evsel *evsel = evlist__event2evsel(watch->evlist, event);
	struct perf_sample sample;
	int which = 0;

	if (!evsel || evsel__parse_sample(evsel, event, &sample))
		return -EFAULT;
	while (watch->events[which] != evsel)
		which++;

	*notice = (struct notice){ kinds[which].kind, sample.pid, sample.tid, .time = sample.time };
	for (int i = 0; i < NOTICE_VALUES; i++)
		notice->values[i] = tracepoint__value(&watch->layouts[which], &sample, i);

	if (event->header.type != PERF_RECORD_SAMPLE) {
		notice->kind = event->header.type == PERF_RECORD_LOST ? NOTICE_LOST : NOTICE_OTHER;
	} else if (watch__is_hooked(watch, which)) {
		notice->kind = *(const u32 *)sample.raw_data;
	} else if (which == WATCHED_FAULTS) {
		notice->addr = sample.addr;
	} else if (which == WATCHED_MIGRATION) {
		notice->pid = CHANGE_ANY_PID;
		notice->len = (u64)SZ_4K << notice->len;
	} else if (which == WATCHED_HUGE_MIGRATION) {
		notice->pid = CHANGE_ANY_PID;
		notice->addr = round_down(notice->addr, SZ_2M);
		notice->len = SZ_2M;
	}
	return 0;
}
