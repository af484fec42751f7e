// SPDX-License-Identifier: GPL-2.0
/* Splits the time of each access site into what it would take anyway, and its wait. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/estimate/judge.h"
#include "memloc/estimate/measured.h"
#include "memloc/estimate/pattern.h"
#include "memloc/estimate/reuse.h"
#include "memloc/estimate/wait.h"
#include "memloc/names/alloc_site.h"
#include "memloc/read/recording.h"

/* The code of an instruction with fewer kept samples is not worth reading. */
#define LOOP_SAMPLES	4
/* Where code cannot be read, instructions this many bytes apart are taken to be in one loop. */
#define SAME_LOOP	128

/* The levels of the samples on one object, for its sites that have none kept. */
struct object_levels {
	struct member		member;
	const struct object	*key;
	double			kept[COST_MAX];
};

DECLARE_SET(objects_levels, struct object_levels);

static int compare(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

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
	const struct access_site *before = NULL;
	u32 nr = 0;

	qsort(kept->all, kept->nr, sizeof(*kept->all), kept_sample__cmp);
	for (struct kept_sample *first = kept->all, *end = first; first < last; first = end, nr++) {
		const struct access_site_key *key = &first->site->key;
		/* The site of a phase has that of the whole run's. */
		struct loop loop = first->site->loop;
		u64 loop_id;

		while (end < last && same_instruction(first->site, end->site))
			end++;
		if (end - first >= LOOP_SAMPLES && !loop.width &&
		    loop__read(&loop, access_site__code(first->site)))
			return -ENOMEM;
		loop_id = loop.head ?:
				  before && before->key.binary == key->binary &&
					  key->ip - before->key.ip <= SAME_LOOP ?
				  before->loop_id :
				  key->ip;
		before = first->site;
		for (struct kept_sample *sample = first; sample < end; sample++) {
			if (sample->site->nr_kept++)
				continue;
			sample->site->kept = sample;
			sample->site->loop = loop;
			sample->site->loop_id = loop_id;
			sample->site->instruction = nr;
		}
	}
	return nr;
}

static int by_loop(const struct access_site *a, const struct access_site *b)
{
	if (a->key.source != b->key.source)
		return a->key.source->index < b->key.source->index ? -1 : 1;
	if (a->key.binary != b->key.binary)
		return a->key.binary < b->key.binary ? -1 : 1;
	return compare(a->loop_id, b->loop_id);
}

static int by_loop_and_data(const void *first, const void *second)
{
	const struct access_site *a = *(void * const *)first, *b = *(void * const *)second;

	return by_loop(a, b) ?: compare(a->kept->area, b->kept->area) ?:
	       compare(a->start, b->start) ?: compare(a->row.serial, b->row.serial);
}

static int by_stride(const void *first, const void *second)
{
	const struct access_site *a = *(void * const *)first, *b = *(void * const *)second;

	return compare(a->stride, b->stride) ?: compare(a->descends, b->descends) ?:
	       compare(a->row.serial, b->row.serial);
}

/* Finds the patterns and the waits of the sites that have kept samples, loop by loop. */
static int access_sites__find_waits(struct access_sites *sites)
{
	const struct memory_speed *speed = &sites->recording->hardware.speed;
	struct access_site **all = calloc(sites->rows.nr + 1, sizeof(*all));
	size_t nr = 0;

	if (!all)
		return -ENOMEM;
	access_sites__for_each(site, sites) {
		if (site->nr_kept)
			all[nr++] = site;
	}
	qsort(all, nr, sizeof(*all), by_loop_and_data);
	for (size_t first = 0, end = 0; first < nr; first = end) {
		while (end < nr && !by_loop(all[first], all[end]))
			end++;
		loop__find_patterns(all + first, end - first, speed);
		qsort(all + first, end - first, sizeof(*all), by_stride);
		loop__find_waits(all + first, end - first, speed);
	}
	free(all);
	return 0;
}

/*
 * Adds up the share of each level in @site's samples. With no addresses of its own, it is
 * taken to use all of a block or variable that it indexes, or else to be like its object.
 */
static void access_site__levels(const struct access_site *site,
				const struct objects_levels *objects, const struct caches *caches,
				double *levels)
{
	const struct object_levels *object = set__find(objects, site->key.object);
	int level = LEVEL_L1;

	if (site->indexed && object && 2 * object->kept[COST_UNKNOWN] > object->member.samples)
		object = NULL;
	if (site->nr_kept) {
		for (size_t i = 0; i < site->nr_kept; i++)
			levels[site->kept[i].level] += 1.0 / site->nr_kept;
	} else if (site->indexed && (site->key.alloc || site->key.variable || !object) &&
		   caches__of(caches, 0, LEVEL_L2).size) {
		while (level < LEVEL_DRAM && site->indexed > caches__of(caches, 0, level).size)
			level++;
		levels[COST_L1 + level] = 1;
	} else if (object) {
		for (level = 0; level < COST_MAX; level++)
			levels[level] = object->kept[level] / object->member.samples;
	} else {
		levels[COST_UNKNOWN] = 1;
	}
}

/*
 * As in node->child[i], the base can be any of many blocks. Of n blocks, one pair of samples in
 * n has the same. With no such pair, it may be all that are live.
 */
static void access_site__count_blocks(struct access_site *site)
{
	const struct bases *bases = &site->bases;
	double live, blocks = bases->pairs / fmax(bases->collisions, 1);

	if (!bases->pairs)
		return;
	live = site->key.alloc->totals.peak_limit ?: blocks * site->indexed;
	site->indexed = fmax(bases->collisions ? fmin(blocks * site->indexed, live) : live,
			     site->indexed);
}

static void access_site__find_level(struct access_site *site, const struct objects_levels *objects,
				    const struct caches *caches)
{
	double levels[COST_MAX] = {};

	if (site->unplaced)
		access_site__levels(site, objects, caches, levels);
	else
		memcpy(levels, site->cost, sizeof(levels));
	if (!site->unplaced || levels[COST_UNKNOWN] <= 0.5)
		site->level = largest_of(levels, COST_L1, COST_CONTENDED, COST_UNKNOWN);
}

/* Books @time on data from @level. */
static void access_site__spend(struct access_site *site, enum cost level, double time)
{
	double share = level == COST_UNKNOWN || !site->loop.slow;

	if (level >= COST_L3 && level <= COST_CONTENDED) {
		const struct range *waiting = &site->waiting[level - COST_L3];

		share = waiting->best;
		site->lost.low += time * waiting->low;
		site->lost.best += time * waiting->best;
		site->lost.high += time * waiting->high;
	}
	site->cost[level] += time * share;
	site->cost[COST_COMPUTE] += time * (1 - share);
}

static int access_site__place(struct access_site *site, const struct objects_levels *objects,
			      const struct recording *recording)
{
	double levels[COST_MAX] = {};

	for (size_t i = 0; i < site->nr_kept; i++) {
		const struct kept_sample *sample = &site->kept[i];

		levels[kept_sample__may_wait(sample) ? sample->level : COST_COMPUTE] +=
			1.0 / site->nr_kept;
	}
	if (!site->nr_kept) {
		if (site->indexed && site->row.counts.samples >= LOOP_SAMPLES &&
		    !site->loop.width && loop__read(&site->loop, access_site__code(site)))
			return -ENOMEM;
		if (site->loop.wanders)
			site->pattern = PATTERN_RANDOM;
		access_site__levels(site, objects, &recording->caches, levels);
		access_site__assume_wait(site, &recording->hardware.speed);
	}
	for (int level = 0; level < COST_MAX; level++)
		access_site__spend(site, level, site->unplaced * levels[level]);
	site->unplaced = 0;
	return 0;
}

static void access_site__place_copies(struct access_site *site, const struct memory_speed *speed)
{
	access_site__copy_wait(site, speed);
	for (int level = COST_L3; level <= COST_DRAM; level++) {
		double time = site->cost[level];

		site->cost[level] = 0;
		access_site__spend(site, level, time);
	}
}

static int access_sites__list_contended(struct access_sites *sites)
{
	for (size_t i = 0; i < sites->kept.nr; i++) {
		const struct kept_sample *sample = &sites->kept.all[i];
		const struct access_site *site = sample->site;
		u64 line = line_id(sample->area, sample->position);

		if (sample->level == COST_CONTENDED && !site->key.hidden &&
		    !set__count(&sites->contended, line,
				site->unplaced * site->waiting[COST_CONTENDED - COST_L3].best /
				site->nr_kept + 1, 0))
			return -ENOMEM;
	}
	return 0;
}

int access_sites__judge(struct access_sites *sites)
{
	struct kept_samples *kept = &sites->kept;
	s64 nr = kept->nr ? kept_samples__hand_out(kept) : 0;
	int err = nr < 0 ? nr : access_sites__find_levels(sites, nr);
	struct objects_levels objects = {};

	if (!err)
		access_sites__adopt_measured(sites);
	for (size_t i = 0; !err && i < kept->nr; i++) {
		const struct kept_sample *sample = &kept->all[i];
		struct object_levels *object = set__count(&objects, sample->site->key.object, 1, 0);

		if (object)
			object->kept[sample->level]++;
		else
			err = -ENOMEM;
	}
	access_sites__for_each(site, sites) {
		access_site__count_blocks(site);
		access_site__find_level(site, &objects, &sites->recording->caches);
	}
	err = err ?: access_sites__find_waits(sites) ?: access_sites__list_contended(sites);
	access_sites__for_each(site, sites) {
		if (site->copies)
			access_site__place_copies(site, &sites->recording->hardware.speed);
		if (!err && site->unplaced)
			err = access_site__place(site, &objects, sites->recording);
	}
	set__clear(&objects.set);
	return err;
}
