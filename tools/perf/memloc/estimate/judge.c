// SPDX-License-Identifier: GPL-2.0
/*
 * Splits the time of each trail into what its instruction would take anyway, and
 * what it waits for each level. In doubt the time goes to memory, so that the
 * verdict is an upper bound on what there is to gain.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/estimate/judge.h"
#include "memloc/estimate/pattern.h"
#include "memloc/estimate/reuse.h"

/* The code of an instruction with fewer points is not worth reading. */
#define LOOP_POINTS	4
/* No CPU has shorter cycles, in nanoseconds. */
#define FASTEST_CYCLE	0.2

/* A sweep that computes for this many cycles on each line leaves the prefetcher time enough. */
static const double prefetch_cycles[COST_MAX] = { [COST_L3] = 12, [COST_DRAM] = 36 };

/* The levels of the points of one object, for its trails that have none of their own. */
struct object_levels {
	struct member		member;
	const struct object	*key;
	double			points[COST_MAX];
};

DECLARE_SET(objects_levels, struct object_levels);

static int point__cmp(const void *first, const void *second)
{
	const struct point *a = first, *b = second;
	const struct trail_key *x = &a->trail->key, *y = &b->trail->key;

	if (x->binary != y->binary)
		return x->binary < y->binary ? -1 : 1;
	if (x->ip != y->ip)
		return x->ip < y->ip ? -1 : 1;
	if (a->trail != b->trail)
		return a->trail->row.serial < b->trail->row.serial ? -1 : 1;
	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

static bool same_instruction(const struct trail *a, const struct trail *b)
{
	return a->key.binary == b->key.binary && a->key.ip == b->key.ip;
}

/* Gives each trail its points and its loop. Returns the number of instructions, or an error. */
static s64 points__hand_out(struct points *points)
{
	struct point *last = points->all + points->nr;
	u32 nr = 0;

	qsort(points->all, points->nr, sizeof(*points->all), point__cmp);
	for (struct point *first = points->all, *end = first; first < last; first = end, nr++) {
		struct loop loop = {};

		while (end < last && same_instruction(first->trail, end->trail))
			end++;
		if (end - first >= LOOP_POINTS && loop__read(&loop, trail__code(first->trail)))
			return -ENOMEM;
		for (struct point *point = first; point < end; point++) {
			if (point->trail->nr_points++)
				continue;
			point->trail->points = point;
			point->trail->loop = loop;
			point->trail->instruction = nr;
		}
	}
	return nr;
}

/* The share of its time on data from @level that @trail may be waiting for that data. */
static double trail__waiting(const struct trail *trail, enum cost level)
{
	const struct counts *counts = &trail->row.counts;
	const struct loop *loop = &trail->loop;
	double round;

	if (level == COST_L1 || level == COST_L2)
		return !loop->slow;
	if (!prefetch_cycles[level] || !trail__sweeps(trail) || !loop->stride ||
	    loop->stride > LINE_BYTES)
		return 1;
	if (loop->cycles * LINE_BYTES / loop->stride >= prefetch_cycles[level] * loop->streams)
		return 0;
	if (!trail->speed)
		return 1;

	/* Only the nanoseconds that a round takes beyond its arithmetic can be saved. */
	round = (double)counts->period / counts->samples * loop->stride / trail->speed;
	return min(1.0, max(0.0, 1 - loop->cycles * FASTEST_CYCLE / round) / trail->presence);
}

static void trail__place(struct trail *trail, const struct object_levels *object)
{
	double points[COST_MAX] = {}, levels[COST_MAX] = {}, nr = 0;

	for (size_t i = 0; i < trail->nr_points; i++) {
		const struct point *point = &trail->points[i];
		/* A store that finds no room in the CPU holds up the thread before it starts. */
		bool waits = !point->upcoming || point->writes;

		points[waits ? point->level : COST_COMPUTE]++;
		levels[point->level]++;
	}
	if (!trail->nr_points && object) {
		memcpy(points, object->points, sizeof(points));
		memcpy(levels, object->points, sizeof(levels));
	}
	for (int cost = 0; cost < COST_MAX; cost++)
		nr += points[cost];
	if (!nr)
		trail->cost[COST_UNKNOWN] += trail->unplaced;

	for (int cost = 0; nr && cost < COST_MAX; cost++) {
		double time = trail->unplaced * points[cost] / nr;
		double waiting = trail__waiting(trail, cost);

		trail->cost[cost] += time * waiting;
		trail->cost[COST_COMPUTE] += time * (1 - waiting);
	}
	trail->unplaced = 0;
	if (2 * levels[COST_UNKNOWN] <= nr)
		trail->level = largest_of(levels, COST_L1, COST_CONTENDED, COST_UNKNOWN);
}

int trails__judge(struct trails *trails)
{
	struct points *points = &trails->points;
	s64 nr = points->nr ? points__hand_out(points) : 0;
	int err = nr < 0 ? nr : trails__find_levels(trails, nr);
	struct objects_levels objects = {};

	for (size_t i = 0; !err && i < points->nr; i++) {
		const struct point *point = &points->all[i];
		struct object_levels *object = set__count(&objects, point->trail->key.object, 1, 0);

		if (object)
			object->points[point->level]++;
		else
			err = -ENOMEM;
	}
	trails__for_each(trail, trails) {
		trail__find_pattern(trail);
		if (trail->unplaced)
			trail__place(trail, set__find(&objects, trail->key.object));
		else
			trail->level = largest_of(trail->cost, COST_L1, COST_CONTENDED,
						  COST_UNKNOWN);
	}
	set__clear(&objects.set);
	return err;
}
