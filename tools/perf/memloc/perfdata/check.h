/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CHECK_H
#define __PERF_MEMLOC_CHECK_H

/*
 * perf's parsers trust the sizes, counts and strings in a recording. These run
 * before them. Those that return an int have explained the error with its offset.
 */
#include <stdbool.h>
#include <linux/types.h>

/* The kernel takes no larger one either. */
#define MAX_ATTR_SIZE	4096

struct input;
struct perf_file_header;
struct perf_session;
union perf_event;

int check__explain_header(const struct perf_session *session);
int check__attrs(const struct perf_session *session, const struct perf_file_header *header);
int check__events_agree(const struct perf_session *session, const struct perf_file_header *header);

/* The number of CPUs sizes the topology feature. Checking NRCPUS sets it. */
bool check__feature(const struct input *in, int feat, const void *data, u64 size, u32 *nr_cpus);
void check__ignore_feature(const struct input *in, u64 offset, int feat);

int check__record(const struct perf_session *session, union perf_event *event, u64 offset,
		  const char *path);

#endif /* __PERF_MEMLOC_CHECK_H */
