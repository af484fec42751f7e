/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MMAP_OUTPUT_H
#define __PERF_MEMLOC_MMAP_OUTPUT_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/perf_event.h>

#include "memloc/perfdata/fault_watch.h"

/* Appends records to a file through a mapping. Offsets are in the file. */
struct mmap_output {
	bool enabled;		/* by --mmap-output */
	bool active;		/* the file must be written through us */
	int fd;
	struct fault_watch faults;

	void *window;
	off_t window_start, window_end;
	off_t position;
	off_t populated_end;
	off_t step;		/* how much to populate next */

	/* The record being copied, whose header goes in last. */
	struct perf_event_header header;
	off_t record_start, record_end;
};

struct perf_data;
struct record_opts;

int mmap_output__start(struct mmap_output *out, struct perf_data *data,
		       const struct record_opts *opts);
ssize_t mmap_output__write(struct mmap_output *out, const void *buf, size_t size);
void mmap_output__stop(struct mmap_output *out);

#endif /* __PERF_MEMLOC_MMAP_OUTPUT_H */
