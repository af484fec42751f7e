/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CONVERT_H
#define __PERF_MEMLOC_CONVERT_H

#include <stdbool.h>
#include "util/hashmap.h"

struct perf_session;
struct perf_tool;
union perf_event;

/* perf inject --mmap2 and --mmap3. The caller sets the options and write, and zeroes the rest. */
struct inject_convert {
	bool			to_mmap2, to_mmap3;	/* the options */
	struct perf_session	*session;		/* NULL unless converting */
	bool			to_pipe;
	struct hashmap		paths;
	int			(*write)(struct inject_convert *convert, union perf_event *event);
};

/* Call once the session is open, and before anything is written. */
int inject_convert__start(struct inject_convert *convert, struct perf_session *session,
			  struct perf_tool *tool, bool copy_only, bool to_pipe);
/* A pipe has no build-id table, so this sends the input's as records. */
int inject_convert__write_table(struct inject_convert *convert);
/* Writes a record of the input, converted if need be. */
int inject_convert__record(struct inject_convert *convert, union perf_event *event);
/* Call before the header of a file is written. */
void inject_convert__finish(struct inject_convert *convert);
void inject_convert__exit(struct inject_convert *convert);

#endif /* __PERF_MEMLOC_CONVERT_H */
