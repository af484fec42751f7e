// SPDX-License-Identifier: GPL-2.0
/*
 * Finds arrays that one loop sweeps in step, and that start at the same offset in
 * their pages. At each moment they all want one set of the L1 cache, and if they
 * outnumber its ways they evict each other. Over time they use all sets evenly, so
 * the view by set shows nothing.
 */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/estimate/pattern.h"
#include "memloc/findings/inquiry.h"
#include "memloc/read/recording.h"

#define FINDING_PERCENT	10
#define MAX_ARRAYS	256
#define MIN_SAMPLES	8
#define WAY_SIZE	SZ_4K
/* An access of more bytes uses most of its line at once, and need not find it again. */
#define MAX_WIDTH	16
/* If samples lie further apart than this, they do not show where in a page an array starts. */
#define MAX_GAP		SZ_1K
/* A sweep whose accesses take longer than this many nanoseconds does not find its lines in L1. */
#define SLOW_ACCESS	3.0

/**
 * struct array - A range of memory that the loop accesses.
 * @main: The access site that has most of its samples.
 * @lowest: The lowest position that was sampled.
 * @highest: The highest.
 * @samples: How many samples it has.
 */
struct array {
	const struct access_site	*main;
	u64			lowest, highest, samples;
};

struct arrays {
	struct array	array[MAX_ARRAYS];
	size_t		nr;
};

static bool in_narrow_loop(const struct access_site *site)
{
	return site->loop.head && site->loop.width <= MAX_WIDTH && site->nr_kept >= MIN_SAMPLES &&
	       site->pattern != PATTERN_FIXED && !site->loop.chases &&
	       source__measures_time(site->key.source);
}

static void arrays__add(struct arrays *arrays, const struct access_site *site)
{
	struct array *array = arrays->array;

	while (array < arrays->array + arrays->nr &&
	       (array->main->key.object != site->key.object || site->lowest > array->highest ||
		site->highest < array->lowest))
		array++;
	if (array == arrays->array + MAX_ARRAYS)
		return;
	if (array == arrays->array + arrays->nr)
		arrays->array[arrays->nr++] = (struct array){ .main = site, .lowest = UINT64_MAX };
	if (site->nr_kept > array->main->nr_kept)
		array->main = site;
	array->lowest = min(array->lowest, site->lowest);
	array->highest = max(array->highest, site->highest);
	array->samples += site->row.counts.samples;
}

/* How far apart the samples lie. The lowest misses the array's start by about as much. */
static double array__gap(const struct array *array)
{
	return (double)(array->highest - array->lowest) / array->samples + 8;
}

/* Whether it seems to begin where its variable, block or object does. */
static bool array__fills_its_memory(const struct array *array)
{
	return array->lowest - array->main->start < (array->highest - array->lowest) / 4;
}

static u64 array__index(const struct array *array, const struct kept_sample *sample)
{
	return sample->position -
	       (array__fills_its_memory(array) ? array->main->start : array->lowest);
}

/* The kept sample of @array's thread that comes first after @tick, or NULL. */
static const struct kept_sample *array__next(const struct array *array, u32 thread, u32 tick)
{
	const struct access_site *site = array->main;

	for (size_t i = 0; i < site->nr_kept; i++) {
		if (site->kept[i].thread == thread && site->kept[i].tick > tick)
			return &site->kept[i];
	}
	return NULL;
}

/* The bytes for each tick by which the index advances that all arrays share; 0 if none does. */
static double arrays__speed(const struct arrays *arrays)
{
	const struct array *from = &arrays->array[0];
	const struct kept_sample *sample = &from->main->kept[from->main->nr_kept / 4];
	struct moves moves = {};

	for (size_t i = 0; i < arrays->nr; i++)
		moves.span = max_t(double, moves.span,
				   arrays->array[i].highest - arrays->array[i].lowest + 1);
	for (int i = 0; i < MAX_MOVES; i++) {
		const struct kept_sample *next = NULL;
		const struct array *to = NULL;

		for (const struct array *array = arrays->array; array < arrays->array + arrays->nr;
		     array++) {
			const struct kept_sample *own =
				array__next(array, sample->thread, sample->tick);

			if (own && (!next || own->tick < next->tick)) {
				next = own;
				to = array;
			}
		}
		if (!next)
			break;
		moves__add(&moves, array__index(to, next) - array__index(from, sample),
			   next->tick - sample->tick);
		sample = next;
		from = to;
	}
	return moves__speed(&moves);
}

static int smallest_first(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

/* Whether the lowest samples of @nr arrays lie as near after one offset as chance allows. */
static bool arrays__start_alike(const struct arrays *arrays, size_t nr)
{
	for (size_t start = 0; start < arrays->nr; start++) {
		double gaps[MAX_ARRAYS], sum = 0;

		for (size_t i = 0; i < arrays->nr; i++) {
			const struct array *array = &arrays->array[i];
			u64 after = (array->lowest - arrays->array[start].lowest) % WAY_SIZE;

			gaps[i] = after < LINE_BYTES ? 0 : after / array__gap(array);
		}
		qsort(gaps, arrays->nr, sizeof(*gaps), smallest_first);
		for (size_t i = 0; i < nr; i++)
			sum += gaps[i];
		if (sum <= 0.9 * nr)
			return true;
	}
	return false;
}

/* Whether @nr arrays begin where their memory does, and that at the same offset in a page. */
static bool arrays__are_allocated_alike(const struct arrays *arrays, size_t nr)
{
	size_t lines[WAY_SIZE / LINE_BYTES] = {};

	for (const struct array *array = arrays->array; array < arrays->array + arrays->nr;
	     array++) {
		if (array__fills_its_memory(array) &&
		    ++lines[array->main->start % WAY_SIZE / LINE_BYTES] >= nr)
			return true;
	}
	return false;
}

/* A sweep that waits for memory does so once on each line. In a conflict, every access waits. */
static bool arrays__wait_throughout(const struct arrays *arrays)
{
	size_t words[LINE_BYTES / MAX_WIDTH] = {}, most = 0, all = 0;

	for (size_t i = 0; i < arrays->nr; i++) {
		const struct access_site *site = arrays->array[i].main;

		for (size_t j = 0; j < site->nr_kept; j++, all++) {
			size_t count = ++words[site->kept[j].position % LINE_BYTES / MAX_WIDTH];

			most = max(most, count);
		}
	}
	return 2 * most < all;
}

static bool arrays__conflict(const struct arrays *arrays, const struct access_site *main, u64 ways)
{
	size_t most = max_t(size_t, ways + 1, arrays->nr * 3 / 4);
	const struct counts *counts = &main->row.counts;
	double gap = 0, speed;

	/* Either each array has its own instruction, or one instruction takes them in turn. */
	if (arrays->nr <= ways || (main->loop.sweeps && main->loop.streams <= ways))
		return false;
	speed = arrays__speed(arrays);
	if (!speed && !main->loop.sweeps)
		return false;

	for (size_t i = 0; i < arrays->nr; i++)
		gap += array__gap(&arrays->array[i]) / arrays->nr;
	if (gap <= MAX_GAP)
		return arrays__start_alike(arrays, most);

	/* The program may have staggered the arrays within their memory. Then it is fast. */
	return speed && arrays__are_allocated_alike(arrays, ways + 1) &&
	       arrays__wait_throughout(arrays) &&
	       counts__mean_period(counts) * main->loop.width > SLOW_ACCESS * speed * arrays->nr;
}

/* The sites of one loop. */
struct narrow_loop {
	struct member			member;
	u64				key;
	const struct access_site	*main;
};

DECLARE_SET(narrow_loops, struct narrow_loop);

static u64 loop_of(const struct access_site *site)
{
	return key__mix((unsigned long)site->key.binary, site->loop.head);
}

static void examine_loop(struct inquiry *inquiry, const struct narrow_loop *loop)
{
	static const struct cause_kind in_step = { "cache_conflicts", .title = "Cache conflicts" };
	u64 ways = inquiry->recording->hardware.l1_ways;
	struct arrays arrays = {};
	struct cause *cause;

	inquiry__for_each_site(site, inquiry) {
		if (in_narrow_loop(site) && loop_of(site) == loop->key)
			arrays__add(&arrays, site);
	}
	if (!ways || !arrays__conflict(&arrays, loop->main, ways))
		return;
	cause = inquiry__add(inquiry, &in_step, loop->main->key, loop->member.samples);
	inquiry__for_each_site(site, inquiry) {
		if (in_narrow_loop(site) && loop_of(site) == loop->key)
			cause__claim(inquiry, cause, site, COSTS_USER);
	}
	cause__say(cause,
		   "The loop sweeps %zu arrays in step. They start at the same offset in a page, and so compete for the %u ways of one L1 set.",
		   arrays.nr, (u32)ways);
	cause__advise(cause, "stagger",
		      "Start each array 192 bytes later than the one before, or split the loop.");
}

static void find_conflicts(struct inquiry *inquiry)
{
	struct narrow_loops loops = {};

	inquiry__for_each_site(site, inquiry) {
		struct narrow_loop *loop;

		if (!in_narrow_loop(site))
			continue;
		loop = set__count(&loops, loop_of(site), site->row.counts.period, 0);
		inquiry->failed |= !loop;
		if (loop &&
		    (!loop->main || site->row.counts.period > loop->main->row.counts.period))
			loop->main = site;
	}
	set__for_each(loop, &loops) {
		if (source__matters(loop->main->key.source, loop->member.samples, FINDING_PERCENT))
			examine_loop(inquiry, loop);
	}
	set__clear(&loops.set);
}

REGISTER_FINDER(conflicts_in_step, .in_sites = find_conflicts);
