/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DENSITY_H
#define __PERF_MEMLOC_DENSITY_H

#include "memloc/estimate/access_site.h"

/* A line, a page, 256K, 16M and the whole object. */
#define NR_SCALES	5

/**
 * struct spot - A point, as one of a group whose addresses are compared.
 * @point: The point.
 * @pool: Spots of one pool are taken to use memory alike. Pools are counted from 0.
 * @mates: At each scale, how many of the others lie in the same span as it.
 * @scale: The finest scale at which it has enough mates, or NR_SCALES.
 * @density: How many of the others its cache line can expect, or 0 if that is unknown.
 *	So it stands for 1 / @density lines.
 */
struct spot {
	struct point	*point;
	u32		pool;
	u32		mates[NR_SCALES];
	u32		scale;
	float		density;
};

/* The pool of spots that have nothing in common. */
#define MIXED_POOL	0
/* An instruction with this many spots has a pool of its own. */
#define POOL_POINTS	16

/* Sorts @spots by address, then by time, and counts their mates. */
void spots__find_mates(struct spot *spots, size_t nr);
/* After that, sets their densities. Returns 0 or -ENOMEM. */
int spots__find_density(struct spot *spots, size_t nr, u32 nr_pools);

#endif /* __PERF_MEMLOC_DENSITY_H */
