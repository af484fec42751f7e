// SPDX-License-Identifier: GPL-2.0
#include "util/evsel.h"
#include "memloc/estimate/estimate.h"
#include "memloc/estimate/footprint.h"
#include "memloc/views/describe.h"

void describe_time(struct value *out, const struct source *source, double period)
{
	bool timed = source__measures_time(source);

	value__percent(out, "share", period, source->whole_period);
	value__percent(out, "time_percent", period, timed ? source->whole_period : 0);
	value__known_if(value__seconds(out, "seconds", period), timed);
}

void describe_footprint(struct value *out, const struct footprint *footprint)
{
	static const char * const keys[NR_HOT_SHARES][3] = {
		{ "hot_bytes_50", "hot_bytes_50_min", "hot_bytes_50_max" },
		{ "hot_bytes", "hot_bytes_min", "hot_bytes_max" },
		{ "hot_bytes_99", "hot_bytes_99_min", "hot_bytes_99_max" },
	};

	value__size(out, "footprint", footprint->touched);
	for (int i = 0; i < NR_HOT_SHARES; i++) {
		value__size(out, keys[i][0], footprint->hot[i].best);
		value__size(out, keys[i][1], footprint->hot[i].low);
		value__size(out, keys[i][2], footprint->hot[i].high);
	}
	value__text(out, "hot_bytes_doubt", footprint->doubt);
}

void describe_estimate(struct value *out, const struct counts *counts,
		       const struct access_sites *sites)
{
	struct estimate estimate = counts__estimate(counts);
	const struct access_site *sweep = NULL;
	struct footprint footprint;
	bool timed = source__measures_time(counts->source);
	bool known = timed && 2 * estimate.cost[COST_UNKNOWN] < counts->period;

	if (!value__require(out, !counts__footprint(counts, sites, &footprint)))
		return;
	if (estimate.main && access_site__sweeps(estimate.main))
		sweep = estimate.main;
	describe_footprint(out, &footprint);
	value__size(out, "stride", sweep && sweep->stride_is_sure ? sweep->stride : 0);
	value__size(out, "bytes_per_second", sweep ? sweep->bytes_per_second : 0);
	value__text(out, "pattern", pattern__name(estimate.pattern));
	value__text(out, "estimated_level",
		    timed && estimate.level != COST_UNKNOWN ? cost__name(estimate.level) : NULL);
	value__percent(out, "memory_bound_percent", cost__lost(estimate.cost),
		       known ? counts->source->whole_period : 0);
	value__percent(out, "fault_percent", estimate.cost[COST_FAULTS],
		       timed && !counts->source->evsel->core.attr.exclude_kernel ?
		       counts->source->whole_period : 0);
}
