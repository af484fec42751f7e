// SPDX-License-Identifier: GPL-2.0
/*
 * Change-point detection by optimal partitioning (Jackson and others, 2005). Dynamic
 * programming finds the segments with the least sum of costs and penalties. A segment's
 * cost is its negative log-likelihood as draws from one multinomial distribution. So a
 * cut gains the mutual information between the category and the side of the cut.
 */
#include <math.h>
#include <linux/kernel.h>
#include "memloc/estimate/change_point.h"

/* The search is quadratic, so it tries only this many edges. Its cuts are then moved. */
#define MAX_STEPS	64

/* The amount of the slices from @first up to @end, times the entropy of its shares. */
static double series__cost(const struct series *series, size_t first, size_t end)
{
	const float *before = series->sums + first * series->nr_categories;
	const float *after = series->sums + end * series->nr_categories;
	double all = 0, cost = 0;

	for (size_t i = 0; i < series->nr_categories; i++) {
		float amount = after[i] - before[i];

		all += amount;
		cost -= amount > 0 ? amount * logf(amount) : 0;
	}
	return all > 0 ? cost + all * log(all) : 0;
}

/* Moves the cut at @edge by up to @reach slices, to where it parts its neighbours best. */
static void series__refine(const struct series *series, size_t *edge, size_t reach)
{
	size_t first = max(edge[-1] + 1, *edge - min(*edge, reach));
	size_t last = min(edge[1] - 1, *edge + reach);
	double least = INFINITY;

	for (size_t at = first; at <= last; at++) {
		double cost = series__cost(series, edge[-1], at) +
			      series__cost(series, at, edge[1]);

		if (cost < least) {
			least = cost;
			*edge = at;
		}
	}
}

size_t series__segment(const struct series *series, double penalty, size_t edges[MAX_SLICES + 1])
{
	size_t nr_slices = series->nr_slices, steps = min_t(size_t, nr_slices, MAX_STEPS);
	/* The best partition of the first steps: its cost, its last cut, and its segments. */
	struct {
		double	cost;
		size_t	cut, nr;
	} best[MAX_STEPS + 1] = {};

	for (size_t end = 1; end <= steps; end++) {
		best[end].cost = INFINITY;
		for (size_t cut = 0; cut < end; cut++) {
			double cost = best[cut].cost + penalty +
				      series__cost(series, cut * nr_slices / steps,
						   end * nr_slices / steps);

			if (cost < best[end].cost)
				best[end] = (typeof(*best)){ cost, cut, best[cut].nr + 1 };
		}
	}
	edges[0] = 0;
	for (size_t end = steps; end; end = best[end].cut)
		edges[best[end].nr] = end * nr_slices / steps;
	for (size_t i = 1; i < best[steps].nr; i++)
		series__refine(series, &edges[i], nr_slices / steps);
	return best[steps].nr;
}
