// SPDX-License-Identifier: GPL-2.0
/*
 * On Btrfs, a file and its snapshot have the same device, inode number and
 * generation in a mapping record, and so can files of two subvolumes. Yet each
 * has its own pages. Only stat() tells them apart, by a device that it makes up.
 */
#include <stdlib.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "memloc/code/mapped_file.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/mapping_fact.h"
#include "memloc/record/listener.h"
#include "memloc/record/subvolumes.h"

/* The device that stat() gives the mapped file, or 0 if that is out of reach. */
static u64 find_device(const struct mapping *mapping, u32 tid)
{
	struct perf_record_mmap2 record;
	struct stat st;
	u64 device;
	int fd;

	backing__to_record(mapping->backing, tid, mapping->start, mapping->end, &record);
	fd = mapped_file__open(&record, /*spare_mounts=*/false);
	if (fd < 0)
		return 0;
	device = fstat(fd, &st) ? 0 : st.st_dev;
	close(fd);
	return device;
}

static int on_record(struct listener *listener __maybe_unused, struct recorder *recorder,
		     const union perf_event *event, u64 time)
{
	const struct perf_record_mmap *record = &event->mmap;
	const struct mapping *mapping;
	const struct space *space;
	u64 device;

	if (event->header.type != PERF_RECORD_MMAP2 && event->header.type != PERF_RECORD_MMAP3)
		return 0;
	space = spaces__find(&recorder->spaces, record->pid);
	mapping = space ? space__find(space, record->start) : NULL;
	if (!mapping || !backing__may_be_in_subvolume(mapping->backing))
		return 0;

	device = find_device(mapping, record->tid);
	if (!device)
		return 0;
	return fact__write(MAPPING_FACT(FACT_SUBVOLUME, record->pid, time ? time + 1 : 0,
					struct subvolume_fact, mapping->start, device),
			   &recorder->out);
}

static void delete(struct listener *listener)
{
	free(listener);
}

struct listener *subvolumes__new(void)
{
	struct listener *listener = malloc(sizeof(*listener));

	if (listener)
		*listener = (struct listener){ .record = on_record, .delete = delete };
	return listener;
}
