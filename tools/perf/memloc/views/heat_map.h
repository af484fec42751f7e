/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAT_MAP_H
#define __PERF_MEMLOC_HEAT_MAP_H

/*
 * What maps of address over time are made with. Neither axis is known until the
 * recording ends, nor which data matters. So keep a uniform random selection of the
 * samples, of a fixed size, and sort those into cells afterwards.
 */

#include <string.h>
#include <linux/bits.h>
#include "memloc/model/key.h"

#define MAX_POINTS	BIT(19)
#define NR_COLUMNS	120
#define MAX_BANDS	96
/* With fewer points, fine cells would show specks and no pattern. */
#define MIN_FINE_POINTS	10000
#define MIN_BAND_SHIFT	6	/* a cache line */

/*
 * Reservoir sampling: a sample is kept if its slot is below MAX_POINTS. A hash is the
 * random number, so a report can be repeated.
 */
static inline u64 reservoir_slot(u64 number)
{
	return number < MAX_POINTS ? number : key__mix(key__mix(0, number), 0) % (number + 1);
}

/**
 * struct bands - The lines of one map. Only those with samples count: memory is sparse.
 * @shift: A band has 2 to this power bytes.
 * @nr: How many bands there are.
 * @numbers: The place of each, shifted by @shift, in rising order.
 */
struct bands {
	unsigned int	shift;
	size_t		nr;
	u64		numbers[MAX_BANDS + 1];
};

/* The index of the band of @place, or where that belongs. */
static inline size_t bands__find(const struct bands *bands, u64 place)
{
	u64 number = place >> bands->shift;
	size_t at = 0, left = bands->nr;

	/* Which half it is in cannot be guessed, so do not branch on that. */
	for (; left > 1; left -= left / 2)
		at += (bands->numbers[at + left / 2 - 1] < number) * (left / 2);
	return at + (left && bands->numbers[at] < number);
}

static inline void bands__double(struct bands *bands)
{
	size_t kept = 0;

	for (size_t i = 0; i < bands->nr; i++) {
		u64 number = bands->numbers[i] / 2;

		if (!kept || bands->numbers[kept - 1] != number)
			bands->numbers[kept++] = number;
	}
	bands->nr = kept;
	bands->shift++;
}

/* Keeps the finest bands of which there are at most @max_bands. */
static inline void bands__add(struct bands *bands, u64 place, size_t max_bands)
{
	size_t at = bands__find(bands, place);
	u64 *number = &bands->numbers[at];

	if (at < bands->nr && *number == place >> bands->shift)
		return;
	memmove(number + 1, number, (bands->nr++ - at) * sizeof(*number));
	*number = place >> bands->shift;
	while (bands->nr > max_bands)
		bands__double(bands);
}

#endif /* __PERF_MEMLOC_HEAT_MAP_H */
