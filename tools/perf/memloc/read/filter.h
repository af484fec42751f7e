/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FILTER_H
#define __PERF_MEMLOC_FILTER_H

#include "memloc/read/access.h"
#include "memloc/views/analysis.h"

struct filter {
	struct intlist			*pids, *tids;
	struct strlist			*comms, *objects;
	struct perf_cpu_map		*cpus;
	struct perf_time_interval	*times;
	int				nr_times;
	u8				ops;
};

/* These print their errors. */
int filter__init(struct filter *filter, const struct filter_options *options,
		 struct perf_session *session);
/*
 * 1 or 0; negative if the sample lacks what the filter asks about. @access may be
 * NULL. Its type is left to the caller, as some views need to see all types.
 */
int filter__passes(const struct filter *filter, const struct source *source,
		   const struct perf_sample *sample, const struct task *task,
		   const struct access *access);
void filter__exit(struct filter *filter);

#endif /* __PERF_MEMLOC_FILTER_H */
