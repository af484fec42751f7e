/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FILTER_H
#define __PERF_MEMLOC_FILTER_H

#include "memloc/read/access.h"

/**
 * struct filter_options - Which samples to keep, as typed. NULL or 0 keeps all.
 * @pids: A list of process ids.
 * @tids: A list of thread ids.
 * @comms: A list of the names of threads.
 * @cpus: A list of CPUs and ranges of CPUs.
 * @objects: A list of paths, file names and kinds of object.
 * @time: Spans of time, as perf report takes them.
 * @ops: ACCESS_LOAD or ACCESS_STORE.
 */
struct filter_options {
	const char	*pids, *tids, *comms, *cpus, *objects, *time;
	u8		ops;
};

/* The same, parsed. All zeroes keeps all. */
struct filter {
	struct intlist			*pids, *tids;
	struct strlist			*comms, *objects;
	struct perf_cpu_map		*cpus;
	struct perf_time_interval	*times;
	int				nr_times;
	u8				ops;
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
int filter__judge(const struct filter *filter, const struct access *access);
void filter__exit(struct filter *filter);

#endif /* __PERF_MEMLOC_FILTER_H */
