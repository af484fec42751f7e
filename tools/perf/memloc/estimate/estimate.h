/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ESTIMATE_H
#define __PERF_MEMLOC_ESTIMATE_H

#include "memloc/estimate/access_site.h"

/**
 * struct estimate - What the access sites of a row add up to.
 * @cost: The sum of the row's periods, split by what it was spent on.
 * @level: Where the data comes from for most of that time, or COST_UNKNOWN. For
 *	a hardware event it is measured.
 * @pattern: The pattern that has most of that time.
 */
struct estimate {
	double		cost[COST_MAX];
	enum cost	level;
	enum pattern	pattern;
};

/* These are for after the last sample, and for rows that follow their access sites. */
struct estimate counts__estimate(const struct counts *counts);
/* The bytes of all cache lines that were in use; 0 if that is unknown; or -ENOMEM. */
s64 counts__footprint(const struct counts *counts);

/* Such as "dram" and "strided". An unknown pattern has no name. */
const char *cost__name(enum cost cost);
const char *pattern__name(enum pattern pattern);

#endif /* __PERF_MEMLOC_ESTIMATE_H */
