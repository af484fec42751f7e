/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MREMAP_H
#define __PERF_MEMLOC_MREMAP_H

#include "memloc/record/listener.h"

struct evsel;
struct notice;

/**
 * struct remaps - Writes down what mremap() and munmap() do, which a stock kernel does not.
 * @recorder: The recording in progress.
 * @kernel_records: The kernel writes the mapping record for a move itself.
 * @traced: The calls are watched, and none has been lost.
 * @calls: The mremap() calls that have not returned yet, by thread.
 */
struct remaps {
	struct recorder	*recorder;
	bool		kernel_records;
	bool		traced;
	struct hashmap	calls;
};

void remaps__init(struct remaps *remaps, struct recorder *recorder);
void remaps__exit(struct remaps *remaps);

/* Tells a new file of the recording whether these calls are traced. */
int remaps__begin_file(struct remaps *remaps);
/* Takes the notices of the system calls, in time order. */
int remaps__trace(struct remaps *remaps, const struct notice *notice);
/* Some of those were lost at @time. */
int remaps__lose_track(struct remaps *remaps, u64 time);

/* These change the recorder's spaces, and write the record or fact that says so. */
int recorder__map(struct recorder *recorder, const struct mapping *mapping, u32 pid, u32 tid,
		  u64 time);
int recorder__unmap(struct recorder *recorder, u32 pid, u64 start, u64 end, u64 time);

#endif /* __PERF_MEMLOC_MREMAP_H */
