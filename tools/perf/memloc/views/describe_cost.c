// SPDX-License-Identifier: GPL-2.0
#include "util/evsel.h"
#include "memloc/estimate/estimate.h"
#include "memloc/views/describe.h"

void describe_time(struct value *out, const struct source *source, double period)
{
	bool timed = source__measures_time(source);

	value__percent(out, "share", period, source->whole_period);
	value__percent(out, "time_percent", period, timed ? source->whole_period : 0);
	value__known_if(value__seconds(out, "seconds", period), timed);
}

void describe_estimate(struct value *out, const struct counts *counts, u64 most_bytes)
{
	struct estimate estimate = counts__estimate(counts);
	s64 footprint = counts__footprint(counts);
	bool timed = source__measures_time(counts->source);
	bool known = timed && 2 * estimate.cost[COST_UNKNOWN] < counts->period;

	if (!value__require(out, footprint >= 0))
		return;
	value__known_if(value__bytes(out, "footprint", min_t(u64, footprint, most_bytes)),
			footprint);
	value__text(out, "pattern", pattern__name(estimate.pattern));
	value__text(out, "estimated_level",
		    timed && estimate.level != COST_UNKNOWN ? cost__name(estimate.level) : NULL);
	value__percent(out, "memory_bound_percent", cost__lost(estimate.cost),
		       known ? counts->source->whole_period : 0);
	value__percent(out, "fault_percent", estimate.cost[COST_FAULTS],
		       timed && !counts->source->evsel->core.attr.exclude_kernel ?
		       counts->source->whole_period : 0);
}
