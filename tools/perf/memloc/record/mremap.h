/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MREMAP_H
#define __PERF_MEMLOC_MREMAP_H

#include "memloc/model/space.h"

struct changes;
struct evsel;
struct machine;
struct perf_sample;
struct sighting;
struct strbuf;

/* A process that was sampled in this round. */
struct suspect {
	u32	pid, tid;
	u64	since;		/* the time of its first sample */
	bool	missed;		/* a sample fell outside its known mappings */
};

#define MAX_SUSPECTS	16

/* Writes the MMAP2 records that a stock kernel omits when mremap() moves or grows a mapping. */
struct remaps {
	struct spaces	*spaces;
	struct evsel	*tracking;	/* the event that the records will be of */
	struct machine	*machine;
	struct strbuf	*out;
	bool		untraced;	/* /proc is the only way to learn of a move */

	struct hashmap	calls;		/* in progress, by thread */

	struct suspect	suspects[MAX_SUSPECTS];
	unsigned int	nr_suspects;
	struct spaces	seen;		/* in /proc, for the suspects */
	u64		next_scan[2];	/* by rdclock(), without and with a miss */
};

/* The first five members are the caller's to set. */
void remaps__init(struct remaps *remaps);
void remaps__exit(struct remaps *remaps);

/* The exact way: from the system call's tracepoints, in time order. */
int remaps__trace(struct remaps *remaps, const struct sighting *sighting);

/*
 * The other way: note each sample, scan /proc for the processes that had some,
 * and write what differs once @changes has all that happened until the scan.
 * This also finds the mappings of a process whose first thread has ended.
 */
void remaps__suspect(struct remaps *remaps, const struct perf_sample *sample);
void remaps__scan(struct remaps *remaps);
int remaps__reconcile(struct remaps *remaps, const struct changes *changes);

#endif /* __PERF_MEMLOC_MREMAP_H */
