// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/aggregate/arena.h"
#include "memloc/aggregate/sketch.h"
#include "memloc/model/key.h"

#define NR_COUNTERS	SZ_1M
#define COUNTERS_SIZE	(NR_COUNTERS * sizeof(u32))
#define LOWEST_BAR	16
#define MAX_DOUBLINGS	26

static u32 *gate__counter(const struct gate *gate, u64 hash)
{
	return &gate->counters[key__mix(hash, 1) % NR_COUNTERS];
}

static unsigned int gate__doublings(const struct gate *gate, u64 nr)
{
	return min_t(u64, nr / gate->step, MAX_DOUBLINGS);
}

/* The odds only ever lengthen, so a key that loses with its first sample loses with all. */
static bool gate__draws(struct gate *gate, u64 hash, struct pass *pass)
{
	u32 odds = 2U << gate__doublings(gate, gate->nr_drawn);

	if (!gate->draws_lots || ((key__mix(key__mix(hash, 2), 3) >> 32) & (odds - 1)))
		return false;
	gate->nr_drawn++;
	*pass = (struct pass){ .stands_for = odds };
	return true;
}

bool gate__admits(struct gate *gate, u64 hash, struct pass *pass)
{
	u32 *counter;

	if (gate__draws(gate, hash, pass))
		return true;
	if (!gate->counters)
		gate->counters = pool__alloc(COUNTERS_SIZE);
	/* Making the row will then find that memory has run out. */
	if (!gate->counters) {
		*pass = (struct pass){ .stands_for = 1 };
		return true;
	}

	/* It stays well above what a counter has from rare keys alone. */
	gate->bar = max_t(u64, (u64)LOWEST_BAR << gate__doublings(gate, gate->nr_frequent),
			  LOWEST_BAR + 4 * gate->turned_away / NR_COUNTERS);
	counter = gate__counter(gate, hash);
	if (*counter < gate->bar) {
		++*counter;
		gate->turned_away++;
		return false;
	}
	gate->nr_frequent++;
	*pass = (struct pass){ .uncounted = *counter };
	return true;
}

void gate__prefetch(const struct gate *gate, u64 hash)
{
	if (gate->counters)
		__builtin_prefetch(gate__counter(gate, hash));
}

u32 gate__uncounted(const struct gate *gate, u64 hash)
{
	return gate->counters ? *gate__counter(gate, hash) : 0;
}

void gate__exit(struct gate *gate)
{
	pool__free(gate->counters, COUNTERS_SIZE);
	gate->counters = NULL;
}
