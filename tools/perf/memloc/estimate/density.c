// SPDX-License-Identifier: GPL-2.0
/*
 * How much memory is in use shows in how often samples meet. If n samples fall
 * on F cache lines, each finds about n / F others on its own line: its density.
 *
 * In large data, samples seldom meet on a line. They still meet in a page or a
 * larger span, whose lines are then taken to be all in use, unless the rare
 * meetings at the finer scales say otherwise.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/estimate/density.h"

#define ENOUGH_MATES	4
/* How many meetings it takes to outweigh the belief that all of a span is in use. */
#define DOUBT		2
/* A spot whose mates are within this factor of its group's mean differs by chance. */
#define CHANCE		3

static const int scale_shifts[NR_SCALES] = { LINE_SHIFT, 12, 18, 24, 63 };

/**
 * struct group - The spots of one pool that have enough mates from one scale on.
 * @nr: How many they are.
 * @mates: The sum of their mates at that scale.
 * @alone: At each finer scale, how many have no mate.
 * @paired: At each finer scale, how many have exactly one.
 * @narrowing: At each, the sum of the chances that a mate of the next scale is one here.
 * @density: The result.
 */
struct group {
	double	nr, mates;
	double	alone[NR_SCALES], paired[NR_SCALES], narrowing[NR_SCALES];
	double	density;
};

static int spot__cmp(const void *first, const void *second)
{
	const struct point *a = ((const struct spot *)first)->point;
	const struct point *b = ((const struct spot *)second)->point;

	if (a->area != b->area)
		return a->area < b->area ? -1 : 1;
	if (a->position >> LINE_SHIFT != b->position >> LINE_SHIFT)
		return a->position < b->position ? -1 : 1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

static bool are_mates(const struct point *a, const struct point *b, int scale)
{
	return a->area == b->area && !((a->position ^ b->position) >> scale_shifts[scale]);
}

void spots__find_mates(struct spot *spots, size_t nr)
{
	qsort(spots, nr, sizeof(*spots), spot__cmp);
	for (int scale = 0; scale < NR_SCALES; scale++) {
		for (size_t first = 0, end = 0; first < nr; first = end) {
			while (end < nr && are_mates(spots[first].point, spots[end].point, scale))
				end++;
			for (size_t i = first; i < end; i++)
				spots[i].mates[scale] = end - first - 1;
		}
	}
}

/* The chance that two accesses to one span of the scale above @scale meet at @scale. */
static double narrowing(const struct point *point, int scale)
{
	const struct object *object = point->trail->key.object;
	double fine = 1ULL << scale_shifts[scale], coarse = 1ULL << scale_shifts[scale + 1];

	if (object && object->end > object->start)
		coarse = min_t(double, coarse, object->end - object->start);
	return min(1.0, fine / coarse * (scale ? 1 : point->crowding));
}

static void group__add(struct group *group, const struct spot *spot)
{
	group->nr++;
	if (spot->scale < NR_SCALES)
		group->mates += spot->mates[spot->scale];
	for (u32 scale = 0; scale < spot->scale; scale++) {
		group->alone[scale] += spot->mates[scale] == 0;
		group->paired[scale] += spot->mates[scale] == 1;
		if (scale + 1 < NR_SCALES)
			group->narrowing[scale] += narrowing(spot->point, scale);
	}
}

/*
 * Among spots that expect d mates, d times as many have one as have none. Unlike
 * the mean, that ratio is not swayed by a few hot lines amid cold ones.
 */
static double group__density(const struct group *group, int scale)
{
	double density = group->mates / group->nr;

	if (scale == NR_SCALES) {
		scale--;
		density = (group->paired[scale] + 1) / (group->alone[scale] + 1);
	}
	while (scale--) {
		double expected = density * group->narrowing[scale] / group->nr;

		density = min(density, (group->paired[scale] + DOUBT) /
				       (group->alone[scale] + DOUBT / expected));
	}
	return density;
}

static double spot__density(const struct spot *spot, struct group *group)
{
	double own;

	if (!spot->scale)
		return spot->mates[0];
	if (spot->scale == NR_SCALES && spot->pool == MIXED_POOL)
		return 0;
	if (!group->density)
		group->density = group__density(group, spot->scale);
	if (spot->scale == NR_SCALES)
		return group->density;
	own = spot->mates[spot->scale] * group->nr / group->mates;
	return group->density * (own > CHANCE || own < 1.0 / CHANCE ? own : 1);
}

int spots__find_density(struct spot *spots, size_t nr, u32 nr_pools)
{
	struct group (*groups)[NR_SCALES + 1] = calloc(nr_pools, sizeof(*groups));

	if (!groups)
		return -ENOMEM;
	for (struct spot *spot = spots; spot < spots + nr; spot++) {
		spot->scale = 0;
		while (spot->scale < NR_SCALES && spot->mates[spot->scale] < ENOUGH_MATES)
			spot->scale++;
		group__add(&groups[spot->pool][spot->scale], spot);
	}
	for (struct spot *spot = spots; spot < spots + nr; spot++)
		spot->density = spot__density(spot, &groups[spot->pool][spot->scale]);
	free(groups);
	return 0;
}
