// SPDX-License-Identifier: GPL-2.0
/*
 * Estimates how many cache lines are in use by counting collisions, as in the birthday
 * problem: if n samples fall on F lines, each shares its line with about n / F others.
 * That expected number is the line's density.
 *
 * In large data, samples seldom collide on a line. They still do in a page or a larger
 * span. All lines of such a span are taken to be in use, as a prior that the rare
 * collisions at the finer scales can outweigh.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/estimate/density.h"

#define ENOUGH_COLLISIONS	4
/* The weight of that prior, in collisions. */
#define PRIOR		2
/* A draw whose collisions are within this factor of its group's mean differs by chance. */
#define CHANCE		3

static const int scale_shifts[NR_SCALES] = { LINE_SHIFT, 12, 18, 24, 63 };

/**
 * struct group - The draws of one stratum that have enough collisions from one scale on.
 * @nr: How many they are.
 * @collisions: The sum of their collisions at that scale.
 * @alone: At each finer scale, how many have no collision.
 * @paired: At each finer scale, how many have exactly one.
 * @narrowing: At each, the sum of the chances that a collision of the next scale is one here.
 * @density: The result.
 */
struct group {
	double	nr, collisions;
	double	alone[NR_SCALES], paired[NR_SCALES], narrowing[NR_SCALES];
	double	density;
};

static int draw__cmp(const void *first, const void *second)
{
	const struct kept_sample *a = ((const struct draw *)first)->sample;
	const struct kept_sample *b = ((const struct draw *)second)->sample;

	if (a->area != b->area)
		return a->area < b->area ? -1 : 1;
	if (a->drawn >> LINE_SHIFT != b->drawn >> LINE_SHIFT)
		return a->drawn < b->drawn ? -1 : 1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

static bool collide(const struct kept_sample *a, const struct kept_sample *b, int scale)
{
	return a->area == b->area && !((a->drawn ^ b->drawn) >> scale_shifts[scale]);
}

void count_collisions(struct draw *draws, size_t nr)
{
	qsort(draws, nr, sizeof(*draws), draw__cmp);
	for (int scale = 0; scale < NR_SCALES; scale++) {
		for (size_t first = 0, end = 0; first < nr; first = end) {
			while (end < nr && collide(draws[first].sample, draws[end].sample, scale))
				end++;
			for (size_t i = first; i < end; i++)
				draws[i].collisions[scale] = end - first - 1;
		}
	}
}

/* The chance that two accesses which collide at the scale above @scale do so at @scale. */
static double narrowing(const struct kept_sample *sample, int scale)
{
	u64 size = object__size(sample->site->key.object);
	double fine = 1ULL << scale_shifts[scale], coarse = 1ULL << scale_shifts[scale + 1];

	if (size)
		coarse = min_t(double, coarse, size);
	return min(1.0, fine / coarse * (scale ? 1 : sample->crowding));
}

static void group__add(struct group *group, const struct draw *draw)
{
	group->nr++;
	if (draw->scale < NR_SCALES)
		group->collisions += draw->collisions[draw->scale];
	for (u32 scale = 0; scale < draw->scale; scale++) {
		group->alone[scale] += draw->collisions[scale] == 0;
		group->paired[scale] += draw->collisions[scale] == 1;
		if (scale + 1 < NR_SCALES)
			group->narrowing[scale] += narrowing(draw->sample, scale);
	}
}

/*
 * Collisions are Poisson-distributed, so P(1) / P(0) is their mean. Unlike the sample
 * mean, that ratio is not swayed by a few hot lines amid cold ones.
 */
static double group__density(const struct group *group, int scale)
{
	double density = group->collisions / group->nr;

	if (scale == NR_SCALES) {
		scale--;
		density = (group->paired[scale] + 1) / (group->alone[scale] + 1);
	}
	while (scale--) {
		double expected = density * group->narrowing[scale] / group->nr;

		density = min(density, (group->paired[scale] + PRIOR) /
				       (group->alone[scale] + PRIOR / expected));
	}
	return density;
}

static double draw__density(const struct draw *draw, struct group *group)
{
	double own, even;

	if (!draw->scale)
		return draw->collisions[0];
	if (draw->scale == NR_SCALES && draw->stratum == MIXED_STRATUM)
		return 0;
	if (!group->density)
		group->density = group__density(group, draw->scale);
	if (draw->scale == NR_SCALES)
		return group->density;
	own = draw->collisions[draw->scale] * group->nr / group->collisions;
	if (own >= 1.0 / CHANCE)
		return group->density * (own > CHANCE ? own : 1);
	/* A few draws beside hot data may have raised the mean, and not the group's density. */
	even = draw->collisions[draw->scale];
	for (u32 scale = 0; scale < draw->scale; scale++)
		even *= narrowing(draw->sample, scale);
	return max(group->density * own, min(group->density, even));
}

int find_densities(struct draw *draws, size_t nr, u32 nr_strata)
{
	struct group (*groups)[NR_SCALES + 1] = calloc(nr_strata, sizeof(*groups));

	if (!groups)
		return -ENOMEM;
	for (struct draw *draw = draws; draw < draws + nr; draw++) {
		draw->scale = 0;
		while (draw->scale < NR_SCALES && draw->collisions[draw->scale] < ENOUGH_COLLISIONS)
			draw->scale++;
		group__add(&groups[draw->stratum][draw->scale], draw);
	}
	for (struct draw *draw = draws; draw < draws + nr; draw++)
		draw->density = draw__density(draw, &groups[draw->stratum][draw->scale]);
	free(groups);
	return 0;
}
