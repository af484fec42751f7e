/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_READER_H
#define __PERF_MEMLOC_READER_H

#include "util/auxtrace.h"
#include "util/data.h"
#include "util/tool.h"
#include "memloc/read/access.h"
#include "memloc/read/filter.h"

/* Past one of these, which perf config can change, a report is refused. */
struct limit {
	const char	*what;
	const char	*variable;
	u64		max;
};

int limit__check(const struct limit *limit, u64 count);
void limit__configure(struct limit *limit);

/* Turns a recording into accesses. Its functions print their errors. */
struct reader {
	struct perf_tool		tool;
	struct perf_data		data;
	struct itrace_synth_opts	itrace;
	struct perf_session		*session;
	struct locator			locator;
	struct filter			filter;
	struct limit			max_mappings, max_tasks;
	int				error;
	struct access			batch[ACCESS_BATCH];
	size_t				nr_batched;

	/* Set before reader__read(). */
	bool				needs_site;
	int				(*deliver)(struct reader *reader,
						   const struct access *accesses, size_t nr);

	struct source			*sources;	/* the events with samples, in order */
	u64				filtered;
	u64				weakly_identified;	/* samples in such objects */
	u64				uncertain;
	u64				lost_in_ring, lost_by_count, lost_by_hardware;
	u64				throttled;
};

int reader__open(struct reader *reader, const struct analysis_options *options);
int reader__read(struct reader *reader);
/* Also after a failure to open. */
void reader__close(struct reader *reader);

/* summary.c: fills in what does not depend on a view. */
void reader__summarize(const struct reader *reader, struct report *report,
		       struct value **findings, struct value **notes);

#endif /* __PERF_MEMLOC_READER_H */
