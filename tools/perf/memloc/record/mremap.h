/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MREMAP_H
#define __PERF_MEMLOC_MREMAP_H

#include "memloc/model/space.h"

struct changes;
struct evsel;
struct machine;
struct perf_sample;
struct notice;
struct strbuf;

/**
 * struct suspect - A process that was sampled in this round, and whose mappings may have moved.
 * @pid: The process.
 * @tid: A thread of it that was alive, through which /proc can be read.
 * @since: The time of its first sample in this round.
 * @missed: One of its samples fell outside its known mappings.
 */
struct suspect {
	u32	pid, tid;
	u64	since;
	bool	missed;
};

#define MAX_SUSPECTS	16

/**
 * struct remaps - Writes the MMAP2 records that a stock kernel omits for mremap().
 * @spaces: The mappings as the recording has them so far.
 * @tracking: The event that the new records will belong to.
 * @machine: What perf's parser of /proc needs.
 * @out: Where the new records go.
 * @untraced: There are no tracepoints, so only /proc can tell of a move.
 * @calls: The mremap() calls that have not returned yet, by thread.
 * @suspects: The processes to look up in /proc in this round.
 * @nr_suspects: How many there are.
 * @seen: What /proc showed of them.
 * @next_scan: The time, by rdclock(), from which /proc may be read again. The first
 *	is for suspects without a miss, and the second for those with one.
 */
struct remaps {
	struct spaces	*spaces;
	struct evsel	*tracking;
	struct machine	*machine;
	struct strbuf	*out;
	bool		untraced;

	struct hashmap	calls;

	struct suspect	suspects[MAX_SUSPECTS];
	unsigned int	nr_suspects;
	struct spaces	seen;
	u64		next_scan[2];
};

/* The first five members are the caller's to set. */
void remaps__init(struct remaps *remaps);
void remaps__exit(struct remaps *remaps);

/* The exact way: from the system call's tracepoints, in time order. */
int remaps__trace(struct remaps *remaps, const struct notice *notice);

/*
 * The other way: note each sample, scan /proc for the processes that had some,
 * and write what differs once @changes has all that happened until the scan.
 * This also finds the mappings of a process whose first thread has ended.
 */
void remaps__suspect(struct remaps *remaps, const struct perf_sample *sample);
void remaps__scan(struct remaps *remaps);
int remaps__reconcile(struct remaps *remaps, const struct changes *changes);

#endif /* __PERF_MEMLOC_MREMAP_H */
