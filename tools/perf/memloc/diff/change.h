/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CHANGE_H
#define __PERF_MEMLOC_CHANGE_H

#include "memloc/diff/pairing.h"

/* The standard deviation of a run's time, as a part of it. */
#define RUN_TO_RUN	0.03

/* New less old: in nanoseconds for the timer, and else in events. */
static inline double change__size(const struct cost cost[NR_SIDES])
{
	return (double)cost[NEW].period - (double)cost[OLD].period;
}

/* Whether two runs of one program would seldom differ as much. */
bool change__is_significant(const struct cost cost[NR_SIDES]);

/* Adds both costs, their difference and its significance to @out. */
void change__describe(const struct cost cost[NR_SIDES], bool is_time, struct value *out);

#endif /* __PERF_MEMLOC_CHANGE_H */
