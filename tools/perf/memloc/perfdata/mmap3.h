/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MMAP3_H
#define __PERF_MEMLOC_MMAP3_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/types.h>
#include <perf/event.h>

struct build_id;

/* The longest sample_id: pid and tid, time, id, stream id, cpu, identifier. */
#define MMAP_MAX_SAMPLE_ID	(6 * sizeof(u64))

/* Holds any record that passes mmap_record__fault(), in any of the three forms. */
union mmap_buffer {
	union perf_event	event;
	char			bytes[sizeof(struct perf_record_mmap3) + MMAP_MAX_SAMPLE_ID];
};

/*
 * What is wrong with an MMAP, MMAP2 or MMAP3 record, or NULL if it is sound.
 * This and mmap3__swap() read header.size bytes at most, whatever those hold.
 * The other functions take sound records only.
 */
const char *mmap_record__fault(const union perf_event *event);
/* The header must have been swapped already. */
void mmap3__swap(union perf_event *event, bool sample_id_all);

const char *mmap_record__name(const union perf_event *event);
/* Returns false, and a size of 0, if the record has no build id. */
bool mmap_record__build_id(const union perf_event *event, struct build_id *bid);

/*
 * Copies @event into @to as a record of @type, MMAP2 or MMAP3. Fields that
 * @event lacks are zero, and an MMAP2 gets the inode rather than the build id.
 */
union perf_event *mmap_record__convert(const union perf_event *event, u32 type,
				       union mmap_buffer *to);
/* In an MMAP2 record, the build id takes the place of the inode. */
void mmap_record__set_build_id(union perf_event *event, const struct build_id *bid);

size_t mmap3__fprintf(const union perf_event *event, FILE *fp);

#endif /* __PERF_MEMLOC_MMAP3_H */
