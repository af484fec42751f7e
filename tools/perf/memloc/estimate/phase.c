// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each phase access sites of its own, and judges them anew. The same instruction on
 * the same table can hit the cache in one phase and miss it in the next.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include "memloc/estimate/boundary.h"
#include "memloc/estimate/judge.h"
#include "memloc/estimate/phase.h"
#include "memloc/read/filter.h"
#include "memloc/read/recording.h"

static bool phase__has(const struct phase *phase, u64 time)
{
	return time >= phase->start && time < phase->end;
}

/* Counts @moment as the @samples that it stands for. */
static int phase__add_moment(struct phase *phase, const struct moment *moment, u64 samples)
{
	const struct access_site *whole = moment->site;
	struct access_site *site = rows__findnew(&phase->sites->rows, struct access_site,
						 whole->key);
	struct counts *counts = site ? &site->row.counts : NULL;

	if (!site || (moment->level && !set__count(&counts->levels, moment->level, samples, 0)))
		return -ENOMEM;
	if (!counts->samples) {
		counts->source = whole->key.source;
		site->map = whole->map;
		site->field = whole->field;
		site->start = whole->start;
		site->indexed = whole->indexed;
		site->copies = whole->copies;
		site->loop = whole->loop;
		site->level = COST_UNKNOWN;
		site->lowest = UINT64_MAX;
	}
	counts->samples += samples;
	counts->unaddressed += samples * !moment->has_address;
	counts->loads += samples * !!(moment->ops & ACCESS_LOAD);
	counts->stores += samples * !!(moment->ops & ACCESS_STORE);
	counts->weight += samples * moment->weight;
	counts->weighed += samples * !!moment->weight;
	counts->period += samples * moment->period;
	counts->hitm += samples * moment->hitm;
	if (moment->cost == COST_MAX)
		site->unplaced += samples * moment->period;
	else
		site->cost[moment->cost] += samples * moment->period;
	return 0;
}

/* A site that is too rare for a moment loses its kept samples too. */
static int phase__take_kept(struct phase *phase, const struct kept_samples *from)
{
	struct kept_samples *kept = &phase->sites->kept;
	size_t nr = 0;

	for (size_t i = 0; i < from->nr; i++)
		nr += phase__has(phase, from->all[i].time);
	kept->all = calloc(nr + 1, sizeof(*kept->all));
	if (!kept->all)
		return -ENOMEM;
	for (const struct kept_sample *sample = from->all; sample < from->all + from->nr;
	     sample++) {
		struct access_site *site = !phase__has(phase, sample->time) ? NULL :
			rows__find(&phase->sites->rows, struct access_site, sample->site->key);
		struct kept_sample *copy = &kept->all[kept->nr];

		if (!site)
			continue;
		kept->nr++;
		*copy = *sample;
		copy->site = site;
		copy->level = COST_UNKNOWN;
		copy->l2_sharers = 1;
		copy->crowding = 1;
		site->lowest = min(site->lowest, sample->position);
		site->highest = max(site->highest, sample->position);
	}
	return 0;
}

static int phase__judge(struct phase *phase, const struct access_sites *whole)
{
	const struct timeline *timeline = &whole->timeline;

	phase->sites = malloc(sizeof(*phase->sites));
	if (!phase->sites)
		return -ENOMEM;
	access_sites__init(phase->sites, whole->recording);
	for (const struct moment *moment = timeline->all; moment < timeline->all + timeline->nr;
	     moment++) {
		if (moment->site && phase__has(phase, moment->time) &&
		    phase__add_moment(phase, moment, BIT_ULL(timeline->thinning)))
			return -ENOMEM;
	}
	return phase__take_kept(phase, &whole->kept) ?: access_sites__judge(phase->sites);
}

int access_sites__find_phases(struct access_sites *sites)
{
	const struct source *source = sites->recording->main_source;
	const struct timeline *timeline = &sites->timeline;
	u32 chosen = sites->recording->filter->typed.phase;
	u64 starts[MAX_SLICES + 1];
	int nr;

	if (!sites->rows.nr || !source__can_judge(source) ||
	    !(source->sample_type & PERF_SAMPLE_TIME))
		return 0;
	/* A phase has no phases of its own. */
	nr = chosen ? 1 : access_sites__find_boundaries(sites, starts);
	sites->phases = nr < 0 ? NULL : calloc(nr, sizeof(*sites->phases));
	if (!sites->phases)
		return -ENOMEM;
	sites->nr_phases = nr;
	starts[0] = timeline->start;
	starts[nr] = timeline->end + 1;
	for (int i = 0; i < nr; i++) {
		struct phase *phase = &sites->phases[i];

		*phase = (struct phase){ chosen ?: i + 1U, starts[i], starts[i + 1], sites, {} };
		if (nr > 1 && phase__judge(phase, sites))
			return -ENOMEM;
		phase->totals = access_sites__totals(phase->sites, source);
	}
	return 0;
}

void access_sites__forget_phases(struct access_sites *sites)
{
	access_sites__for_each_phase(phase, sites) {
		if (!phase->sites || phase->sites == sites)
			continue;
		access_sites__exit(phase->sites);
		free(phase->sites);
	}
	free(sites->phases);
}
