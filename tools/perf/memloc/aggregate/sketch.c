// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/aggregate/arena.h"
#include "memloc/aggregate/sketch.h"
#include "memloc/model/key.h"

#define NR_COUNTERS	SZ_1M
#define COUNTERS_SIZE	(NR_COUNTERS * sizeof(u32))
#define MIN_THRESHOLD	16
#define MAX_DOUBLINGS	26

static u32 *sketch__counter(const struct sketch *sketch, u64 hash)
{
	return &sketch->counters[key__mix(hash, 1) % NR_COUNTERS];
}

static unsigned int sketch__doublings(const struct sketch *sketch, u64 nr)
{
	return min_t(u64, nr / sketch->step, MAX_DOUBLINGS);
}

/* The probability only falls, so a key that is not picked at first is never picked. */
static bool sketch__picks(struct sketch *sketch, u64 hash, struct admission *admission)
{
	u32 weight = 2U << sketch__doublings(sketch, sketch->nr_sampled);

	if (!sketch->hash_sampling || ((key__mix(key__mix(hash, 2), 3) >> 32) & (weight - 1)))
		return false;
	sketch->nr_sampled++;
	*admission = (struct admission){ .weight = weight };
	return true;
}

bool sketch__admits(struct sketch *sketch, u64 hash, struct admission *admission)
{
	u32 *counter;

	if (sketch__picks(sketch, hash, admission))
		return true;
	if (!sketch->counters)
		sketch->counters = arena__alloc(COUNTERS_SIZE);
	/* Making the row will then find that memory has run out. */
	if (!sketch->counters) {
		*admission = (struct admission){ .weight = 1 };
		return true;
	}

	/* It stays at four times the mean counter, which rare keys reach by collisions alone. */
	sketch->threshold = MIN_THRESHOLD << sketch__doublings(sketch, sketch->nr_frequent);
	sketch->threshold = max_t(u64, sketch->threshold,
				  MIN_THRESHOLD + 4 * sketch->rejected / NR_COUNTERS);
	counter = sketch__counter(sketch, hash);
	if (*counter < sketch->threshold) {
		++*counter;
		sketch->rejected++;
		return false;
	}
	sketch->nr_frequent++;
	*admission = (struct admission){ .uncounted = *counter };
	return true;
}

void sketch__prefetch(const struct sketch *sketch, u64 hash)
{
	if (sketch->counters)
		__builtin_prefetch(sketch__counter(sketch, hash));
}

u32 sketch__uncounted(const struct sketch *sketch, u64 hash)
{
	return sketch->counters ? *sketch__counter(sketch, hash) : 0;
}

void sketch__exit(struct sketch *sketch)
{
	arena__free(sketch->counters, COUNTERS_SIZE);
	sketch->counters = NULL;
}
