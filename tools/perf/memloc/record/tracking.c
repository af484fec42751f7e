// SPDX-License-Identifier: GPL-2.0
/* Makes the records about processes that the kernel would have written, and did not. */
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/evsel.h"
#include "util/sample.h"
#include "util/synthetic-events.h"
#include "memloc/model/space.h"
#include "memloc/record/tracking.h"

void tracking_record__mapping(union tracking_record *record, const struct mapping *mapping,
			      u32 pid, u32 tid)
{
	const struct backing *backing = mapping->backing;
	struct perf_record_mmap2 *mmap2 = &record->event.mmap2;

	*mmap2 = (struct perf_record_mmap2){
		.header = { .type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER },
		.pid = pid,
		.tid = tid,
		.start = mapping->start,
		.len = mapping->end - mapping->start,
		.pgoff = mapping->pgoff,
		.prot = backing->prot,
		.flags = backing->flags,
	};
	if (backing->has_inode) {
		mmap2->maj = backing->maj;
		mmap2->min = backing->min;
		mmap2->ino = backing->ino;
		mmap2->ino_generation = backing->generation;
	} else {
		mmap2->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		mmap2->build_id_size = backing->build_id.size;
		memcpy(mmap2->build_id, backing->build_id.data, backing->build_id.size);
	}
	if (!(backing->prot & PROT_EXEC))
		mmap2->header.misc |= PERF_RECORD_MISC_MMAP_DATA;

	strlcpy(mmap2->filename, backing->name, sizeof(mmap2->filename));
	mmap2->header.size = offsetof(struct perf_record_mmap2, filename) +
			     PERF_ALIGN(strlen(mmap2->filename) + 1, sizeof(u64));
}

void tracking_record__comm(union tracking_record *record, const char *comm, u32 pid, u32 tid)
{
	record->event.comm = (struct perf_record_comm){
		.header = { .type = PERF_RECORD_COMM, .size = sizeof(record->event.comm) },
		.pid = pid,
		.tid = tid,
	};
	strlcpy(record->event.comm.comm, comm, sizeof(record->event.comm.comm));
}

void tracking_record__add_id(union tracking_record *record, const struct evsel *tracking, u64 time)
{
	struct perf_event_header *header = &record->event.header;
	/* Both kinds of record start with these. */
	struct perf_sample id = {
		.pid = record->event.comm.pid,
		.tid = record->event.comm.tid,
		.time = time,
		.id = tracking->core.ids ? tracking->core.id[0] : 0,
	};

	header->size += perf_event__synthesize_id_sample((void *)header + header->size,
							 tracking->core.attr.sample_type, &id);
}
