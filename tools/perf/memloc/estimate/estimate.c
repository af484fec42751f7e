// SPDX-License-Identifier: GPL-2.0
/* Adds up the estimates of the access sites that a row has part of. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/symbol.h"
#include "memloc/estimate/density.h"
#include "memloc/estimate/estimate.h"

/* Fewer kept samples say nothing of a footprint. */
#define MIN_SAMPLES	8

struct estimate counts__estimate(const struct counts *counts)
{
	double levels[COST_MAX] = {}, patterns[PATTERN_MAX] = {};
	struct estimate estimate = {};

	set__for_each(part, &counts->sites) {
		const struct access_site *site = part->key;
		double share = (double)part->member.samples / site->row.counts.period;

		for (int i = 0; i < COST_MAX; i++)
			estimate.cost[i] += share * site->cost[i];
		levels[site->level] += part->member.samples;
		patterns[site->pattern] += part->member.samples;
	}
	estimate.level = largest_of(levels, COST_L1, COST_CONTENDED, COST_UNKNOWN);
	estimate.pattern = largest_of(patterns, PATTERN_FIXED, PATTERN_RANDOM, PATTERN_UNKNOWN);
	return estimate;
}

/* The lines of the one variable or object that has all of @counts, or else infinity. */
static double lines_of_holder(const struct counts *counts)
{
	const struct access_site_key *first = NULL;
	bool one_variable = true;
	u64 size = 0;

	set__for_each(part, &counts->sites) {
		const struct access_site_key *key = &part->key->key;

		if (!key->object)
			continue;
		first = first ?: key;
		if (key->object->original != first->object->original)
			return INFINITY;
		if (key->object->end > key->object->start)
			size = max(size, key->object->end - key->object->start);
		one_variable &= key->variable && key->variable == first->variable;
	}
	if (!size)
		return INFINITY;
	if (one_variable && first->variable->end > first->variable->start)
		return ((first->variable->end - 1) >> LINE_SHIFT) -
		       (first->variable->start >> LINE_SHIFT) + 1;
	return (double)size / LINE_BYTES;
}

/* The lines that @draws stand for. Each process's copy of the data has at most @limit. */
static double count_lines(const struct draw *draws, size_t nr, double limit)
{
	size_t copies = 0;
	double all = 0;

	for (size_t first = 0, end; first < nr; first = end) {
		const struct object *object = draws[first].sample->site->key.object;
		double seen = 0, lines = 0;

		end = first + draws[first].collisions[NR_SCALES - 1] + 1;
		for (size_t i = first; i < end; i++) {
			seen += 1.0 / (draws[i].collisions[0] + 1);
			lines += 1 / draws[i].density;
		}
		/* An object with few samples also stands for others that have none. */
		if (draws[first].scale < NR_SCALES && object && object->end > object->start)
			lines = min(lines, (double)(object->end - object->start) / LINE_BYTES);
		all += fmax(fmin(lines, limit), seen);
		copies += draws[first].sample->is_private;
	}
	return fmin(all, limit * (copies ?: 1));
}

/* A sweep waits most at the start of each page, which hides its other lines. */
static double swept_lines(const struct counts *counts)
{
	double most = 0;

	set__for_each(part, &counts->sites) {
		const struct access_site *site = part->key;

		if (site->key.object && site->speed && site->loop.sweeps)
			most = fmax(most, (site->highest - site->lowest) /
					  fmax(site->stride, LINE_BYTES));
	}
	return most;
}

s64 counts__footprint(const struct counts *counts)
{
	/* The small access sites share a stratum, and one whose draws all get a density. */
	u32 nr_strata = MIXED_STRATUM + 2;
	struct draw *draws;
	size_t nr = 0;
	double lines;
	int err;

	/* Addresses in no known object may be anywhere, so nothing would bound the estimate. */
	set__for_each(part, &counts->sites)
		nr += part->key->key.object ? part->key->nr_kept : 0;
	if (nr < MIN_SAMPLES)
		return 0;
	draws = calloc(nr, sizeof(*draws));
	if (!draws)
		return -ENOMEM;

	nr = 0;
	set__for_each(part, &counts->sites) {
		const struct access_site *site = part->key;
		u32 stratum = site->nr_kept >= STRATUM_SAMPLES ? nr_strata++ : MIXED_STRATUM + 1;

		for (size_t i = 0; site->key.object && i < site->nr_kept; i++)
			draws[nr++] = (struct draw){ .sample = &site->kept[i], .stratum = stratum };
	}
	count_collisions(draws, nr);
	err = find_densities(draws, nr, nr_strata);
	lines = err ? 0 : fmax(count_lines(draws, nr, lines_of_holder(counts)),
			       swept_lines(counts));
	free(draws);
	return err ?: llround(fmin(lines, 1e15)) * LINE_BYTES;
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
