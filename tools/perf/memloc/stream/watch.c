// SPDX-License-Identifier: GPL-2.0
/* Page faults and mremap() calls of the target, in ring buffers of their own. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/syscall.h>
#include <linux/kernel.h>
#include <linux/mount.h>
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
#include "memloc/stream/watch.h"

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
	unsigned long	values[3];	/* the first arguments, or the result */
};

/* Where tracefs is not mounted, makes a mount that is attached nowhere and ends with its fd. */
static int open_tracefs(void)
{
	int context, mount = -1;

	if (tracefs__mountpoint())
		return open(tracefs__mountpoint(), O_PATH | O_CLOEXEC);

	context = syscall(__NR_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0)
		return -1;
	if (!syscall(__NR_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = syscall(__NR_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(context);
	return mount;
}

static bool read_id(int tracefs, const char *name, int *id)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/self/fd/%d/events/syscalls/%s/id", tracefs, name);
	return !filename__read_int(path, id);
}

static bool read_mremap_ids(int *enter, int *leave)
{
	int tracefs = open_tracefs();
	bool found;

	if (tracefs < 0)
		return false;
	found = read_id(tracefs, "sys_enter_mremap", enter) &&
		read_id(tracefs, "sys_exit_mremap", leave);
	close(tracefs);
	return found;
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
		.inherit = !opts->no_inherit,
		.use_clockid = opts->use_clockid,
		.clockid = opts->clockid,
	};
	struct evsel *evsel = evsel__new(&attr);

	if (evsel) {
		evsel->ignore_missing_thread = opts->ignore_missing_thread;
		evlist__add(watch->evlist, evsel);
	}
	return evsel;
}

/* A copy, since opening an event drops the threads that have ended from its map. */
static struct perf_thread_map *copy_threads(struct perf_thread_map *threads)
{
	int nr = perf_thread_map__nr(threads);
	struct perf_thread_map *copy = perf_thread_map__new_array(nr, NULL);

	for (int i = 0; copy && i < nr; i++)
		perf_thread_map__set_pid(copy, i, perf_thread_map__pid(threads, i));
	return copy;
}

static int watch__start(struct watch *watch, struct evlist *recorded)
{
	struct perf_thread_map *threads = copy_threads(recorded->core.threads);
	/* Even if only some CPUs are sampled, the memory can be changed from any. */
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

int watch__open(struct watch *watch, struct evlist *recorded, struct record_opts *opts,
		bool faults, bool mremap)
{
	int enter = 0, leave = 0, err = -ENOMEM;

	mremap = mremap && read_mremap_ids(&enter, &leave);
	if (!faults && !mremap)
		return 0;

	watch->evlist = evlist__new();
	if (!watch->evlist)
		return err;
	if (faults)
		watch->faults = watch__add(watch, opts, PERF_TYPE_SOFTWARE,
					   PERF_COUNT_SW_PAGE_FAULTS, PERF_SAMPLE_ADDR);
	if (mremap) {
		watch->mremap_enter = watch__add(watch, opts, PERF_TYPE_TRACEPOINT, enter,
						 PERF_SAMPLE_RAW);
		watch->mremap_exit = watch__add(watch, opts, PERF_TYPE_TRACEPOINT, leave,
						PERF_SAMPLE_RAW);
	}
	if (watch->evlist->core.nr_entries == faults + 2 * mremap)
		err = watch__start(watch, recorded);
	if (!err)
		return 0;

	watch__close(watch);
	if (!mremap)
		return err;
	pr_debug("Cannot trace mremap(): %s\n", strerror(-err));
	return watch__open(watch, recorded, opts, faults, /*mremap=*/false);
}

void watch__close(struct watch *watch)
{
	evlist__delete(watch->evlist);
	*watch = (struct watch){};
}

int watch__parse(const struct watch *watch, union perf_event *event, struct sighting *sighting)
{
	struct evsel *evsel = evlist__event2evsel(watch->evlist, event);
	struct syscall_trace trace = {};
	struct perf_sample sample;

	if (!evsel || evsel__parse_sample(evsel, event, &sample))
		return -EFAULT;
	if (sample.raw_size)
		memcpy(&trace, sample.raw_data, min_t(size_t, sample.raw_size, sizeof(trace)));

	*sighting = (struct sighting){
		.pid = sample.pid,
		.tid = sample.tid,
		.time = sample.time,
		.addr = evsel == watch->faults ? sample.addr : trace.values[0],
		.old_len = trace.values[1],
		.new_len = trace.values[2],
	};
	if (event->header.type != PERF_RECORD_SAMPLE)
		sighting->kind = event->header.type == PERF_RECORD_LOST ? SIGHTING_LOST :
									  SIGHTING_OTHER;
	else if (evsel == watch->faults)
		sighting->kind = SIGHTING_FAULT;
	else
		sighting->kind = evsel == watch->mremap_enter ? SIGHTING_MREMAP_ENTER :
								SIGHTING_MREMAP_EXIT;
	return 0;
}
