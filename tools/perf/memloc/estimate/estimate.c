// SPDX-License-Identifier: GPL-2.0
/* Adds up the estimates of the access sites that a row has part of. */
#include "memloc/estimate/estimate.h"

struct estimate counts__estimate(const struct counts *counts)
{
	double levels[COST_MAX] = {}, patterns[PATTERN_MAX] = {};
	struct estimate estimate = {};
	double placed = 0, based = 0;
	u64 most = 0;

	set__for_each(part, &counts->sites) {
		const struct access_site *site = part->key;

		access_site__add_costs(site, part->member.samples, estimate.cost);
		levels[site->level] += part->member.samples;
		patterns[site->pattern] += part->member.samples;
		if (site->level == COST_UNKNOWN)
			continue;
		placed += part->member.samples;
		based += site->key.based ? part->member.samples : 0;
	}
	if (source__measures_time(counts->source) && placed &&
	    estimate.cost[COST_UNKNOWN] > placed) {
		estimate.level = COST_UNKNOWN;
		return estimate;
	}
	estimate.level = largest_of(levels, COST_L1, COST_CONTENDED, COST_UNKNOWN);
	estimate.pattern = largest_of(patterns, PATTERN_FIXED, PATTERN_RANDOM, PATTERN_UNKNOWN);
	if (2 * based > placed && patterns[estimate.pattern] < based / 2)
		estimate.pattern = PATTERN_UNKNOWN;
	estimate.has_size = 2 * based <= placed;
	set__for_each(part, &counts->sites) {
		if (part->key->pattern == estimate.pattern && part->member.samples > most) {
			most = part->member.samples;
			estimate.main = part->key;
		}
	}
	return estimate;
}

const char *cost__name(enum cost cost)
{
	static const char * const names[COST_MAX] = {
		"compute", "l1", "l2", "l3", "dram", "contended", "faults", "kernel",
		"collector", "jit", "unknown",
	};

	return names[cost];
}

const char *pattern__name(enum pattern pattern)
{
	static const char * const names[PATTERN_MAX] = {
		NULL, "fixed", "sequential", "strided", "skipping", "random",
	};

	return names[pattern];
}

const char *memory_limit__name(enum memory_limit limit)
{
	static const char * const names[LIMIT_MAX] = { NULL, "latency", "bandwidth", "contention" };

	return names[limit];
}
