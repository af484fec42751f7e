// SPDX-License-Identifier: GPL-2.0
/*
 * Divides memory where the density of its sampled lines changes. This is Donoho's dyadic
 * CART: halve each range, and keep the halves if they have the shorter description.
 */
#include <errno.h>
#include <math.h>
#include <linux/bitops.h>
#include "util/util.h"
#include "memloc/estimate/zone.h"
#include "memloc/model/search.h"

/* The nats that it takes to say that a range is halved, and whether each half is. */
#define HALVING		2

/* The nats that it takes to say how many of a zone's lines have a sample, and which. */
static double zone__description(struct zone zone)
{
	double seen = zone.seen, unseen = zone.lines - zone.seen;

	return log1p(seen) / 2 + (seen && unseen ? seen * log(zone.lines / seen) +
						   unseen * log1p(seen / unseen) : 0);
}

/* As zones__add(), and adds the length of their description to @nats. */
static int zones__halve(struct zones *zones, u64 start, u64 end, const u64 *seen, size_t nr,
			double *nats)
{
	struct zone whole = { end - start, nr };
	double undivided = zone__description(whole), divided = HALVING;
	size_t before = zones->nr;

	if (nr >= ZONE_MIN_SEEN && nr < whole.lines) {
		/* Aligned halves, as pages and allocators' chunks are. */
		u64 middle = (end - 1) & -BIT_ULL(fls64(start ^ (end - 1)) - 1);
		size_t lower = count_leading(i, nr, seen[i] < middle);

		if (zones__halve(zones, start, middle, seen, lower, &divided) ||
		    zones__halve(zones, middle, end, seen + lower, nr - lower, &divided))
			return -ENOMEM;
		if (divided < undivided) {
			*nats += divided;
			return 0;
		}
	}
	if (realloc_array_as_needed(zones->all, zones->allocated, before, NULL))
		return -ENOMEM;
	zones->all[before] = whole;
	zones->nr = before + 1;
	*nats += undivided;
	return 0;
}

int zones__add(struct zones *zones, u64 start, u64 end, const u64 *seen, size_t nr)
{
	double nats = 0;

	return zones__halve(zones, start, end, seen, nr, &nats);
}
