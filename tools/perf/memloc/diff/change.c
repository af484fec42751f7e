// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a change from noise. A count of n samples varies by the square root of n.
 * With many samples that is less than a program's own time varies from run to run,
 * which one run on each side cannot show. So a fixed part is added for it.
 */
#include <math.h>
#include "memloc/diff/change.h"

/* In standard deviations. */
#define SIGNIFICANT	3

double change__noise(const struct cost cost[NR_SIDES])
{
	double mean = (cost[OLD].period + cost[NEW].period) / 2, variance = 0;

	/* Had nothing changed, each side would have had the mean, in samples of its own size. */
	for (int side = OLD; side < NR_SIDES; side++)
		variance += mean * cost[side].sample_period + pow(RUN_TO_RUN * mean, 2);
	return SIGNIFICANT * sqrt(variance);
}

static void add_seconds(struct value *out, const char *key, double nanoseconds, bool known,
			bool per_unit)
{
	struct value *value = value__seconds(out, key, nanoseconds);

	if (value)
		value->with_unit = per_unit;
	value__known_if(value, known);
}

static void add_events(struct value *out, const char *key, double events, bool known, bool per_unit)
{
	value__known_if(per_unit ? value__ratio(out, key, events, 1) :
				   value__count(out, key, events), known);
}

void change__describe(const struct cost cost[NR_SIDES], bool is_time, bool per_unit,
		      struct value *out)
{
	add_seconds(out, "old_seconds", cost[OLD].period, is_time, per_unit);
	add_seconds(out, "new_seconds", cost[NEW].period, is_time, per_unit);
	add_seconds(out, "change_seconds", change__size(cost), is_time, per_unit);
	add_events(out, "old_events", cost[OLD].period, !is_time, per_unit);
	add_events(out, "new_events", cost[NEW].period, !is_time, per_unit);
	value__count(out, "old_samples", cost[OLD].samples);
	value__count(out, "new_samples", cost[NEW].samples);
}
