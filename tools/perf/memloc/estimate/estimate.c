// SPDX-License-Identifier: GPL-2.0
/* Adds up the estimates of the trails that a row has part of. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/symbol.h"
#include "memloc/estimate/density.h"
#include "memloc/estimate/estimate.h"

/* Fewer points say nothing of a footprint. */
#define MIN_POINTS	8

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
	estimate.level = largest_of(levels, COST_L1, COST_CONTENDED, COST_UNKNOWN);
	estimate.pattern = largest_of(patterns, PATTERN_FIXED, PATTERN_RANDOM, PATTERN_UNKNOWN);
	return estimate;
}

/* The lines of the one variable or object that has all of @counts, or else infinity. */
static double lines_of_holder(const struct counts *counts)
{
	const struct trail_key *first = NULL;
	bool one_variable = true;
	u64 size = 0;

	set__for_each(part, &counts->trails) {
		const struct trail_key *key = &part->key->key;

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

/* The lines that @spots stand for. Each process's copy of the data has at most @limit. */
static double count_lines(const struct spot *spots, size_t nr, double limit)
{
	size_t copies = 0;
	double all = 0;

	for (size_t first = 0, end; first < nr; first = end) {
		const struct object *object = spots[first].point->trail->key.object;
		double seen = 0, lines = 0;

		end = first + spots[first].mates[NR_SCALES - 1] + 1;
		for (size_t i = first; i < end; i++) {
			seen += 1.0 / (spots[i].mates[0] + 1);
			lines += 1 / spots[i].density;
		}
		/* An object with few samples also stands for others that have none. */
		if (spots[first].scale < NR_SCALES && object && object->end > object->start)
			lines = min(lines, (double)(object->end - object->start) / LINE_BYTES);
		all += fmax(fmin(lines, limit), seen);
		copies += spots[first].point->is_private;
	}
	return fmin(all, limit * (copies ?: 1));
}

/* A sweep waits most at the start of each page, which hides its other lines. */
static double swept_lines(const struct counts *counts)
{
	double most = 0;

	set__for_each(part, &counts->trails) {
		const struct trail *trail = part->key;

		if (trail->key.object && trail->speed && trail->loop.sweeps)
			most = fmax(most, (trail->highest - trail->lowest) /
					  fmax(trail->stride, LINE_BYTES));
	}
	return most;
}

s64 counts__footprint(const struct counts *counts)
{
	/* The small trails share a pool, and one whose spots all get a density. */
	u32 nr_pools = MIXED_POOL + 2;
	struct spot *spots;
	size_t nr = 0;
	double lines;
	int err;

	/* Addresses in no known object may be anywhere, so nothing would bound the estimate. */
	set__for_each(part, &counts->trails)
		nr += part->key->key.object ? part->key->nr_points : 0;
	if (nr < MIN_POINTS)
		return 0;
	spots = calloc(nr, sizeof(*spots));
	if (!spots)
		return -ENOMEM;

	nr = 0;
	set__for_each(part, &counts->trails) {
		const struct trail *trail = part->key;
		u32 pool = trail->nr_points >= POOL_POINTS ? nr_pools++ : MIXED_POOL + 1;

		for (size_t i = 0; trail->key.object && i < trail->nr_points; i++)
			spots[nr++] = (struct spot){ .point = &trail->points[i], .pool = pool };
	}
	spots__find_mates(spots, nr);
	err = spots__find_density(spots, nr, nr_pools);
	lines = err ? 0 : fmax(count_lines(spots, nr, lines_of_holder(counts)),
			       swept_lines(counts));
	free(spots);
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
