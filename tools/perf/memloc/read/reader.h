/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_READER_H
#define __PERF_MEMLOC_READER_H

/* Turns a recording into accesses. These functions print their errors, except -ENOMEM. */

#include "memloc/read/access.h"
#include "memloc/read/filter.h"
#include "memloc/read/recording.h"

struct reader;

/**
 * struct read_options - What to read.
 * @input: The recording's path, or "-" for the standard input.
 * @force: Whether to read files that belong to another user.
 * @finds_busiest: Whether to fill in the recording's busiest program.
 * @filter: Which samples to keep.
 * @caches: The sizes of the caches to assume, or zeroes for those in the recording.
 */
struct read_options {
	const char		*input;
	bool			force, finds_busiest;
	struct filter_options	filter;
	u64			caches[NR_CACHE_LEVELS];
};

/* Returns an ERR_PTR() on failure. */
struct reader *reader__new(const struct read_options *options);
void reader__delete(struct reader *reader);

const struct recording *reader__recording(const struct reader *reader);

/*
 * For a consumer that keeps accesses for later. @catch_up gets its argument, and must be done
 * with them when it returns. It is called before a process changes, or what the recording says
 * of the machine, and at the end.
 */
void reader__before_changes(struct reader *reader, int (*catch_up)(void *arg));

/* Keeps about @room calls of all stacks together, or all for 0. See struct call_stacks. */
void reader__bound_stacks(struct reader *reader, u64 room);

/* Reads all of the recording, once. @wants has bits of enum access_want. */
int reader__read(struct reader *reader, unsigned int wants, access_consumer_t consume, void *arg);

#endif /* __PERF_MEMLOC_READER_H */
