/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DENSITY_H
#define __PERF_MEMLOC_DENSITY_H

#include "memloc/estimate/access_site.h"

/* A line, a page, 256K, 16M and the whole object. */
#define NR_SCALES	5

/**
 * struct draw - A kept sample, as one of those among which collisions are counted.
 * @sample: The kept sample.
 * @stratum: Draws of one stratum are taken to use memory alike. Strata are counted from 0.
 * @collisions: At each scale, how many of the others lie in the same span as it.
 * @scale: The finest scale at which it has enough collisions, or NR_SCALES.
 * @density: How many of the others its cache line can expect, or 0 if that is unknown.
 *	So it stands for 1 / @density lines.
 */
struct draw {
	struct kept_sample	*sample;
	u32		stratum;
	u32		collisions[NR_SCALES];
	u32		scale;
	float		density;
};

/* The stratum of draws that have nothing in common. */
#define MIXED_STRATUM	0
/* An instruction with this many draws has a stratum of its own. */
#define STRATUM_SAMPLES	16

/* Sorts @draws by address, then by time, and counts their collisions. */
void count_collisions(struct draw *draws, size_t nr);
/* After that, sets their densities. Returns 0 or -ENOMEM. */
int find_densities(struct draw *draws, size_t nr, u32 nr_strata);

#endif /* __PERF_MEMLOC_DENSITY_H */
