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

bool change__is_significant(const struct cost cost[NR_SIDES])
{
	double mean = (cost[OLD].period + (double)cost[NEW].period) / 2, variance = 0;

	/* Had nothing changed, each side would have had the mean, in samples of its own size. */
	for (int side = OLD; side < NR_SIDES; side++)
		variance += mean * cost[side].sample_period + pow(RUN_TO_RUN * mean, 2);
	return fabs(change__size(cost)) > SIGNIFICANT * sqrt(variance);
}

void change__describe(const struct cost cost[NR_SIDES], bool is_time, struct value *out)
{
	value__known_if(value__seconds(out, "old_seconds", cost[OLD].period), is_time);
	value__known_if(value__seconds(out, "new_seconds", cost[NEW].period), is_time);
	value__known_if(value__seconds(out, "change_seconds", change__size(cost)), is_time);
	value__known_if(value__count(out, "old_events", cost[OLD].period), !is_time);
	value__known_if(value__count(out, "new_events", cost[NEW].period), !is_time);
	value__percent(out, "change_percent", change__size(cost), cost[OLD].period);
	value__count(out, "old_samples", cost[OLD].samples);
	value__count(out, "new_samples", cost[NEW].samples);
	value__flag(out, "significant", change__is_significant(cost));
}
