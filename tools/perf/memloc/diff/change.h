/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CHANGE_H
#define __PERF_MEMLOC_CHANGE_H

#include "memloc/diff/pairing.h"

/* The standard deviation of a run's time, as a part of it. */
#define RUN_TO_RUN	0.03

/* New less old: in nanoseconds for the timer, and else in events. */
static inline double change__size(const struct cost cost[NR_SIDES])
{
	return cost[NEW].period - cost[OLD].period;
}

/* The size that a change seldom exceeds between two runs of one program. */
double change__noise(const struct cost cost[NR_SIDES]);

static inline bool change__is_significant(const struct cost cost[NR_SIDES])
{
	return __builtin_fabs(change__size(cost)) > change__noise(cost);
}

/* Adds both costs and their difference to @out. Those for a unit of work can be tiny. */
void change__describe(const struct cost cost[NR_SIDES], bool is_time, bool per_unit,
		      struct value *out);

#endif /* __PERF_MEMLOC_CHANGE_H */
