// SPDX-License-Identifier: GPL-2.0
/* Gives the timer's access sites the levels that the hardware has measured beside it. */
#include <math.h>
#include "memloc/estimate/measured.h"
#include "memloc/read/recording.h"

/* With fewer samples, the hardware's word counts for less than the estimate. */
#define MIN_SAMPLES	8
/* IBS gives no latency to a load that hits L1. */
#define L1_CYCLES	4

static double source__latency(const struct source *source, enum cost level)
{
	double cycles = 0, timed = 0;

	for (int served = 0; served < SERVED_MAX; served++) {
		if (served__cost(served) == level) {
			cycles += source->loads[served].cycles;
			timed += source->loads[served].timed;
		}
	}
	return timed ? cycles / timed : L1_CYCLES;
}

/* Turns the amounts from @first to COST_CONTENDED into shares of @whole. False if all are 0. */
static bool scale_to(double *amounts, enum cost first, double whole)
{
	double sum = 0;

	for (int level = first; level <= COST_CONTENDED; level++)
		sum += amounts[level];
	for (int level = first; sum && level <= COST_CONTENDED; level++)
		amounts[level] *= whole / sum;
	return sum;
}

/* The timer's samples are time, so a level counts by its latency. */
static bool measured_shares(const struct access_site *measured, const struct access_site *timed,
			    double shares[COST_MAX])
{
	const struct source *source = measured->key.source;
	double estimated[COST_MAX] = {}, far;

	for (int level = COST_L1; level <= COST_CONTENDED; level++)
		shares[level] = measured->cost[level] * source__latency(source, level);
	if (!scale_to(shares, COST_L1, 1))
		return false;
	for (size_t i = 0; i < timed->nr_kept; i++)
		estimated[timed->kept[i].level] += 1.0 / timed->nr_kept;

	/* IBS shows most contention as L3. */
	if (source->kind == SOURCE_IBS) {
		double hidden = fmin(shares[COST_L3], estimated[COST_CONTENDED]);

		shares[COST_L3] -= hidden;
		shares[COST_CONTENDED] += hidden;
	}
	if (!source__min_latency(source))
		return true;

	/* ldlat hides the hits in L1 and L2, so their share stays the estimate's. */
	far = fmax(1 - estimated[COST_L1] - estimated[COST_L2], shares[COST_CONTENDED]);
	shares[COST_L1] = fmin(estimated[COST_L1], 1 - far);
	shares[COST_L2] = 1 - far - shares[COST_L1];
	return scale_to(shares, COST_L3, far);
}

/* Error diffusion spreads each level evenly over the samples. */
static void access_site__deal_levels(struct access_site *site, const double shares[COST_MAX])
{
	double owed[COST_MAX] = {};

	for (size_t i = 0; i < site->nr_kept; i++) {
		for (int level = COST_L1; level <= COST_CONTENDED; level++)
			owed[level] += shares[level];
		site->kept[i].level = largest_of(owed, COST_L1, COST_CONTENDED, COST_UNKNOWN);
		owed[site->kept[i].level]--;
	}
}

void access_sites__adopt_measured(struct access_sites *sites)
{
	access_sites__for_each(site, sites) {
		const struct access_site *best = NULL, *other;
		struct access_site_key key = site->key;
		double shares[COST_MAX];

		if (!site->nr_kept || !source__measures_time(key.source))
			continue;
		recording__for_each_source(source, sites->recording) {
			key.source = source;
			other = source__tells_levels(source) ?
				rows__find(&sites->rows, struct access_site, key) : NULL;
			if (other &&
			    (!best || other->row.counts.samples > best->row.counts.samples))
				best = other;
		}
		if (best && best->row.counts.samples >= MIN_SAMPLES &&
		    measured_shares(best, site, shares))
			access_site__deal_levels(site, shares);
	}
}
