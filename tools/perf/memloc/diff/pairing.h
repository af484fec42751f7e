/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PAIRING_H
#define __PERF_MEMLOC_PAIRING_H

#include "memloc/diff/builds.h"
#include "memloc/views/view.h"

enum side { OLD, NEW, NR_SIDES };

/**
 * struct cost - What one thing cost in one recording.
 * @samples: Its samples. With none, the thing is not in that recording.
 * @period: How much of the event they stand for: nanoseconds, for the timer.
 * @sample_period: How much one sample stands for, on average over the recording.
 * @row: The index of the first of its rows in that recording's table.
 */
struct cost {
	u64	samples;
	double	period, sample_period;
	size_t	row;
};

/**
 * struct pair - One thing, such as a function, in the two recordings.
 * @named: Whether anything names it. All rows with no name are taken as one thing.
 * @side: What it cost in each.
 */
struct pair {
	bool		named;
	struct cost	side[NR_SIDES];
};

/* @work is how many units of work it was the cost of, or 0 for one. */
static inline struct cost cost__per_unit(struct cost cost, double work)
{
	cost.period /= work ?: 1;
	cost.sample_period /= work ?: 1;
	return cost;
}

static inline double source__sample_period(const struct source *source)
{
	return (double)source->period / source->samples;
}

/* The length of a lasting name without the line number that it may end in. */
size_t name__without_line(const char *name);

/*
 * Pairs up the rows that two finished groupings of one view have for the events
 * @sources. Lines are taken to have shifted only if @builds says that something was rebuilt.
 * Returns how many @pairs there are to free, or -ENOMEM.
 */
ssize_t pairs__find(const struct grouping *const groupings[NR_SIDES],
		    const struct source *const sources[NR_SIDES], const struct builds *builds,
		    struct pair **pairs);

#endif /* __PERF_MEMLOC_PAIRING_H */
