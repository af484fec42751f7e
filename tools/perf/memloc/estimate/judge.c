// SPDX-License-Identifier: GPL-2.0
/*
 * Splits the time of each access site into what its instruction would take anyway, and
 * what it waits for each level. In doubt the time goes to memory, so that the
 * verdict is an upper bound on what there is to gain.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/estimate/judge.h"
#include "memloc/estimate/pattern.h"
#include "memloc/estimate/reuse.h"

/* The code of an instruction with fewer kept samples is not worth reading. */
#define LOOP_SAMPLES	4
/* No CPU has shorter cycles, in nanoseconds. */
#define FASTEST_CYCLE	0.2

/* A sweep that computes for this many cycles on each line leaves the prefetcher time enough. */
static const double prefetch_cycles[COST_MAX] = { [COST_L3] = 12, [COST_DRAM] = 36 };

/* The levels of the samples on one object, for its sites that have none kept. */
struct object_levels {
	struct member		member;
	const struct object	*key;
	double			kept[COST_MAX];
};

DECLARE_SET(objects_levels, struct object_levels);

static int kept_sample__cmp(const void *first, const void *second)
{
	const struct kept_sample *a = first, *b = second;
	const struct access_site_key *x = &a->site->key, *y = &b->site->key;

	if (x->binary != y->binary)
		return x->binary < y->binary ? -1 : 1;
	if (x->ip != y->ip)
		return x->ip < y->ip ? -1 : 1;
	if (a->site != b->site)
		return a->site->row.serial < b->site->row.serial ? -1 : 1;
	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

static bool same_instruction(const struct access_site *a, const struct access_site *b)
{
	return a->key.binary == b->key.binary && a->key.ip == b->key.ip;
}

/* Gives each site its samples and its loop. Returns the number of instructions, or an error. */
static s64 kept_samples__hand_out(struct kept_samples *kept)
{
	struct kept_sample *last = kept->all + kept->nr;
	u32 nr = 0;

	qsort(kept->all, kept->nr, sizeof(*kept->all), kept_sample__cmp);
	for (struct kept_sample *first = kept->all, *end = first; first < last; first = end, nr++) {
		struct loop loop = {};

		while (end < last && same_instruction(first->site, end->site))
			end++;
		if (end - first >= LOOP_SAMPLES &&
		    loop__read(&loop, access_site__code(first->site)))
			return -ENOMEM;
		for (struct kept_sample *sample = first; sample < end; sample++) {
			if (sample->site->nr_kept++)
				continue;
			sample->site->kept = sample;
			sample->site->loop = loop;
			sample->site->instruction = nr;
		}
	}
	return nr;
}

/* The share of its time on data from @level that @site may be waiting for that data. */
static double access_site__waiting(const struct access_site *site, enum cost level)
{
	const struct counts *counts = &site->row.counts;
	const struct loop *loop = &site->loop;
	double round;

	if (level == COST_L1 || level == COST_L2)
		return !loop->slow;
	if (!prefetch_cycles[level] || !access_site__sweeps(site) || !loop->stride ||
	    loop->stride > LINE_BYTES)
		return 1;
	if (loop->cycles * LINE_BYTES / loop->stride >= prefetch_cycles[level] * loop->streams)
		return 0;
	if (!site->speed)
		return 1;

	/* Only the nanoseconds that a round takes beyond its arithmetic can be saved. */
	round = (double)counts->period / counts->samples * loop->stride / site->speed;
	return min(1.0, max(0.0, 1 - loop->cycles * FASTEST_CYCLE / round) / site->presence);
}

static void access_site__place(struct access_site *site, const struct object_levels *object)
{
	double kept[COST_MAX] = {}, levels[COST_MAX] = {}, nr = 0;

	for (size_t i = 0; i < site->nr_kept; i++) {
		const struct kept_sample *sample = &site->kept[i];
		/* A store that finds no room in the CPU holds up the thread before it starts. */
		bool waits = !sample->upcoming || sample->writes;

		kept[waits ? sample->level : COST_COMPUTE]++;
		levels[sample->level]++;
	}
	if (!site->nr_kept && object) {
		memcpy(kept, object->kept, sizeof(kept));
		memcpy(levels, object->kept, sizeof(levels));
	}
	for (int cost = 0; cost < COST_MAX; cost++)
		nr += kept[cost];
	if (!nr)
		site->cost[COST_UNKNOWN] += site->unplaced;

	for (int cost = 0; nr && cost < COST_MAX; cost++) {
		double time = site->unplaced * kept[cost] / nr;
		double waiting = access_site__waiting(site, cost);

		site->cost[cost] += time * waiting;
		site->cost[COST_COMPUTE] += time * (1 - waiting);
	}
	site->unplaced = 0;
	if (2 * levels[COST_UNKNOWN] <= nr)
		site->level = largest_of(levels, COST_L1, COST_CONTENDED, COST_UNKNOWN);
}

int access_sites__judge(struct access_sites *sites)
{
	struct kept_samples *kept = &sites->kept;
	s64 nr = kept->nr ? kept_samples__hand_out(kept) : 0;
	int err = nr < 0 ? nr : access_sites__find_levels(sites, nr);
	struct objects_levels objects = {};

	for (size_t i = 0; !err && i < kept->nr; i++) {
		const struct kept_sample *sample = &kept->all[i];
		struct object_levels *object = set__count(&objects, sample->site->key.object, 1, 0);

		if (object)
			object->kept[sample->level]++;
		else
			err = -ENOMEM;
	}
	access_sites__for_each(site, sites) {
		access_site__find_pattern(site);
		if (site->unplaced)
			access_site__place(site, set__find(&objects, site->key.object));
		else
			site->level = largest_of(site->cost, COST_L1, COST_CONTENDED, COST_UNKNOWN);
	}
	set__clear(&objects.set);
	return err;
}
