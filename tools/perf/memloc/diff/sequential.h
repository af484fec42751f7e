/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SEQUENTIAL_H
#define __PERF_MEMLOC_SEQUENTIAL_H

#include <stdbool.h>
#include "util/stat.h"

/* The chance that any interval of a trial misses the truth, however early it stops. */
#define FALSE_ALARMS	0.01
/* The data are looked at after this many pairs, and whenever that number has doubled. */
#define FIRST_LOOK	6
#define NR_LOOKS	6
#define LAST_LOOK	(FIRST_LOOK << (NR_LOOKS - 1))

/**
 * struct paired - Pairs of measurements, each of an old and a new command.
 * @old: The logarithms of the old one's.
 * @ratio: Those of new over old.
 *
 * All zeroes is an empty one.
 */
struct paired {
	struct stats	old, ratio;
};

/**
 * struct interval - A change, as a part of the old value: -0.5 is half.
 * @change: The best estimate.
 * @low: The least that it can be.
 * @high: The most.
 */
struct interval {
	double	change, low, high;
};

void paired__add(struct paired *paired, double old, double new);
/* The geometric mean. */
double paired__old(struct paired *paired);
/* Takes two pairs or more. The truth lies outside with the chance @alpha. */
struct interval paired__interval(struct paired *paired, double alpha);

bool is_look(unsigned int pairs);
/* The value that Student's t exceeds, either way, with the chance @alpha. */
double student_t(unsigned int freedom, double alpha);

static inline bool interval__excludes(const struct interval *interval, double change)
{
	return interval->low > change || interval->high < change;
}

#endif /* __PERF_MEMLOC_SEQUENTIAL_H */
