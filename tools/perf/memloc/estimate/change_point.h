/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CHANGE_POINT_H
#define __PERF_MEMLOC_CHANGE_POINT_H

#include <stddef.h>

#define MAX_SLICES	512

/**
 * struct series - How something is shared among categories, slice by slice.
 * @nr_slices: How many slices there are, up to MAX_SLICES.
 * @nr_categories: How many categories there are.
 * @sums: For each of the @nr_slices + 1 edges, a row with the amount of each category before it.
 */
struct series {
	size_t	nr_slices, nr_categories;
	float	*sums;
};

/*
 * Cuts @series into segments that each have shares of their own. A cut must gain @penalty,
 * in nats times the unit of the amounts. Returns how many segments there are. @edges gets
 * the first slice of each, and then the number of slices.
 */
size_t series__segment(const struct series *series, double penalty, size_t edges[MAX_SLICES + 1]);

#endif /* __PERF_MEMLOC_CHANGE_POINT_H */
