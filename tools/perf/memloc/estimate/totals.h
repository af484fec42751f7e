/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TOTALS_H
#define __PERF_MEMLOC_TOTALS_H

#include "memloc/estimate/access_site.h"

/* With fewer there is no verdict. */
#define VERDICT_SAMPLES	50

/**
 * struct totals - All samples of one event in a run or a phase, by what they were spent on.
 * @source: The event.
 * @samples: How many they are.
 * @period: The sum of their periods.
 * @percent: The share of each cost. This and the rest are only for the timer.
 * @lost: The share that would be saved if all data were in L2.
 * @title: The verdict, such as "Memory-bound", or NULL if there is none.
 * @limit: What most of the wait is bound by, if there is much.
 * @sweep: The access site that loses most to bandwidth, or NULL.
 */
struct totals {
	const struct source		*source;
	u64				samples, period;
	double				percent[COST_MAX];
	struct range			lost;
	const char			*title;
	enum memory_limit		limit;
	const struct access_site	*sweep;
};

/* This is for after access_sites__judge(). */
struct totals access_sites__totals(const struct access_sites *sites, const struct source *source);

#endif /* __PERF_MEMLOC_TOTALS_H */
