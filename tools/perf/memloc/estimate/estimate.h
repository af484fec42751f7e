/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ESTIMATE_H
#define __PERF_MEMLOC_ESTIMATE_H

#include "memloc/estimate/access_site.h"

/**
 * struct estimate - What the access sites of a row add up to.
 * @cost: The sum of the row's periods, split by what it was spent on.
 * @level: Where the data comes from for most of that time, or COST_UNKNOWN. For
 *	a hardware event it is measured.
 * @pattern: The pattern that has most of that time. Like @level, it is unknown if most
 *	of the row's accesses have no address.
 * @has_size: Whether enough of the accesses have an address for a footprint.
 * @main: Of the access sites with that pattern, the one with the most time, or NULL.
 */
struct estimate {
	double		cost[COST_MAX];
	enum cost	level;
	enum pattern	pattern;
	bool		has_size;
	const struct access_site *main;
};

/* This is for after the last sample, and for rows that follow their access sites. */
struct estimate counts__estimate(const struct counts *counts);

/* Such as "dram" and "strided". What is unknown or none has no name, except a cost. */
const char *cost__name(enum cost cost);
const char *pattern__name(enum pattern pattern);
const char *memory_limit__name(enum memory_limit limit);

#endif /* __PERF_MEMLOC_ESTIMATE_H */
