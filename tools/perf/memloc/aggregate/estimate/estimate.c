// SPDX-License-Identifier: GPL-2.0
/* Adds up the estimates of the trails that a row has part of. */
#include <linux/kernel.h>
#include "memloc/aggregate/estimate/estimate.h"

static int largest(const double *amounts, int first, int last, int none)
{
	int found = first;

	for (int i = first; i <= last; i++) {
		if (amounts[i] > amounts[found])
			found = i;
	}
	return amounts[found] ? found : none;
}

struct estimate counts__estimate(const struct counts *counts)
{
	double levels[COST_MAX] = {}, patterns[PATTERN_MAX] = {};
	struct estimate estimate = {};

	set__for_each(part, &counts->trails) {
		const struct trail *trail = part->key;
		double share = (double)part->member.samples / trail->row.counts.period;

		for (int i = 0; i < COST_MAX; i++)
			estimate.cost[i] += share * trail->cost[i];
		levels[trail->level] += part->member.samples;
		patterns[trail->pattern] += part->member.samples;
	}
	estimate.level = largest(levels, COST_L1, COST_CONTENDED, COST_UNKNOWN);
	estimate.pattern = largest(patterns, PATTERN_FIXED, PATTERN_RANDOM, PATTERN_UNKNOWN);
	return estimate;
}

s64 counts__footprint(const struct counts *counts __maybe_unused)
{
	return 0;
}

const char *cost__name(enum cost cost)
{
	static const char * const names[COST_MAX] = {
		"compute", "l1", "l2", "l3", "dram", "contended", "faults", "kernel", "unknown",
	};

	return names[cost];
}

const char *pattern__name(enum pattern pattern)
{
	static const char * const names[PATTERN_MAX] = {
		NULL, "fixed", "sequential", "strided", "random",
	};

	return names[pattern];
}
