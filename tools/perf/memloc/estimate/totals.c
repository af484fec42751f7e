// SPDX-License-Identifier: GPL-2.0
/* Adds up the access sites of a run or a phase to its verdict. */
#include <math.h>
#include "memloc/estimate/totals.h"
#include "memloc/read/recording.h"

/* In percent of the time. */
#define PARTLY_BOUND	10
#define BOUND		35
/* A smaller gain shows in no sample, and two runs of one program differ by as much. */
#define RESOLUTION	3

static void totals__add_up(struct totals *totals, const struct access_sites *sites)
{
	double scale = 100.0 / totals->period, by_limit[LIMIT_MAX] = {};

	access_sites__for_each(site, sites) {
		if (site->key.source != totals->source || site->key.hidden)
			continue;
		for (int cost = 0; cost < COST_MAX; cost++)
			totals->percent[cost] += scale * site->cost[cost];
		totals->lost.low += scale * site->lost.low;
		totals->lost.high += scale * site->lost.high;
		by_limit[site->limit] += scale * (site->cost[COST_L3] + site->cost[COST_DRAM]);
		if (site->limit == LIMIT_BANDWIDTH &&
		    (!totals->sweep || site->lost.best > totals->sweep->lost.best))
			totals->sweep = site;
	}
	totals->lost.best = cost__lost(totals->percent);
	by_limit[LIMIT_CONTENTION] = totals->percent[COST_CONTENDED];
	if (round(totals->lost.best) > PARTLY_BOUND)
		totals->limit = largest_of(by_limit, LIMIT_LATENCY, LIMIT_MAX - 1, LIMIT_NONE);
}

/* Widens the sites' own ranges by what none of them can see. */
static void totals__widen(struct totals *totals)
{
	struct range *lost = &totals->lost;
	const double *percent = totals->percent;
	double noise = RESOLUTION +
		       2 * sqrt(lost->best * fmax(100 - lost->best, 0) / totals->samples);
	/* Work that needs the result of a miss starts late, and overlaps less than it could. */
	double held_up = lost->best / 100 *
			 (percent[COST_COMPUTE] + percent[COST_L1] + percent[COST_L2]);

	lost->low = fmax(floor(lost->low - noise), 0);
	/* Memory that stayed in a cache would not fault, and the kernel waits for its own. */
	lost->high += held_up + percent[COST_UNKNOWN] + percent[COST_FAULTS] +
		      percent[COST_KERNEL] + percent[COST_COLLECTOR] + percent[COST_JIT];
	lost->high = fmin(round(lost->high + noise), 100);
}

static const char *totals__title(const struct totals *totals)
{
	double kernel = totals->percent[COST_KERNEL] + totals->percent[COST_FAULTS];
	double runtime = totals->percent[COST_COLLECTOR] + totals->percent[COST_JIT];
	double lost = round(totals->lost.best);

	return lost >= BOUND			   ? "Memory-bound" :
	       lost > PARTLY_BOUND		   ? "Partly memory-bound" :
	       kernel >= 50			   ? "Mostly in the kernel" :
	       runtime >= 50			   ? "Mostly in the runtime" :
	       totals->lost.high - kernel - runtime >= BOUND ? "Unclear" : "Not memory-bound";
}

struct totals access_sites__totals(const struct access_sites *sites, const struct source *source)
{
	struct totals totals = { .source = source };

	access_sites__for_each(site, sites) {
		if (site->key.source != source || site->key.hidden)
			continue;
		totals.samples += site->row.counts.samples;
		totals.period += site->row.counts.period;
	}
	if (!totals.period || !source__measures_time(source))
		return totals;
	totals__add_up(&totals, sites);
	totals__widen(&totals);
	if (totals.samples >= VERDICT_SAMPLES &&
	    caches__of(&sites->recording->caches, 0, LEVEL_L2).size)
		totals.title = totals__title(&totals);
	return totals;
}
