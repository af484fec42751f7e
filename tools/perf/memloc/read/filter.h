/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FILTER_H
#define __PERF_MEMLOC_FILTER_H

#include "memloc/read/access.h"
#include "memloc/read/census.h"
#include "memloc/read/time_spans.h"

/**
 * struct filter_options - Which samples to keep, as typed. NULL or 0 keeps all.
 * @pids: A list of process ids.
 * @tids: A list of thread ids.
 * @comms: A list of the names of threads.
 * @cpus: A list of CPUs and ranges of CPUs.
 * @objects: A list of paths, file names and kinds of object.
 * @types: A list of the names of types.
 * @sites: The name of an allocation site, or a list of them.
 * @time: Spans of time, with units or as perf report takes them.
 * @phase: The number of a phase.
 * @phase_start: When that starts, as an earlier pass has found.
 * @phase_end: When the next one does.
 * @ops: ACCESS_LOAD or ACCESS_STORE.
 */
struct filter_options {
	const char	*pids, *tids, *comms, *cpus, *objects, *types, *sites, *time;
	u32		phase;
	u64		phase_start, phase_end;
	u8		ops;
};

enum filter_list {
	FILTER_PIDS,
	FILTER_TIDS,
	FILTER_COMMS,
	FILTER_CPUS,
	FILTER_OBJECTS,
	FILTER_TYPES,
	FILTER_SITES,
	FILTER_LISTS
};

/* The same, parsed, and what each list has turned down. All zeroes keeps all. */
struct filter {
	struct filter_options		typed;
	struct census			seen[FILTER_LISTS];
	struct intlist			*pids, *tids;
	struct strlist			*comms, *objects, *types, *sites;
	struct perf_cpu_map		*cpus;
	struct time_spans		times;
};

enum filter_verdict {
	FILTER_KEEP,
	FILTER_HIDE,	/* it counts in no row, but some views need it as context */
	FILTER_DROP,
};

/* These print their errors. */
int filter__init(struct filter *filter, const struct filter_options *options,
		 struct perf_session *session);
/* Returns a verdict, or -EINVAL if the sample lacks what the filter asks about. */
int filter__judge(struct filter *filter, const struct access *access);
/* Whether --pid, --time and --phase keep the process @pid at @time. */
bool filter__covers(const struct filter *filter, u32 pid, u64 time);
/* Appends the options, as they were typed. */
int filter__describe(const struct filter *filter, struct strbuf *to);
/* After the last sample, if none has passed: appends why, and what the recording has instead. */
int filter__explain(const struct filter *filter, struct strbuf *to);
void filter__exit(struct filter *filter);

#endif /* __PERF_MEMLOC_FILTER_H */
