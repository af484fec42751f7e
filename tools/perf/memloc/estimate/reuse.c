// SPDX-License-Identifier: GPL-2.0
/*
 * Estimates the cache level of each point.
 *
 * A line is still cached if fewer other lines than the cache holds were used since
 * its last use. Every line that is used more often comes in between, and of one
 * that is used less often, a part. Densities give those rates. Adding up over all
 * that a thread uses in a window of time lets small objects together exceed a
 * cache, and keeps phases apart.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/estimate/density.h"
#include "memloc/estimate/reuse.h"
#include "memloc/model/search.h"
#include "memloc/read/recording.h"

/* In points. This many are a second or two of one thread. */
#define WINDOW		4096
#define MAX_POOLS	(1 + 2 * WINDOW / POOL_POINTS)
/* A short window overrules a long one if it finds a line this many times as dense. */
#define BURST		4
/* With more nanoseconds than this on a line, fetching it once cannot explain the time. */
#define ONE_MISS	300
/* Rates are told apart to a factor of the root of 2, around 1 in the middle. */
#define NR_RATES	128

static const size_t short_windows[] = { 256, 32 };

/* Roughly what an access costs at each level. The timer finds slow ones that much more often. */
static const double access_costs[COST_MAX] = {
	[COST_L1] = 1, [COST_L2] = 3, [COST_L3] = 12, [COST_DRAM] = 60, [COST_UNKNOWN] = 1,
};

/**
 * struct traffic - The lines in use, by how often each is used.
 * @lines: How many lines have each rate. Once summed, how many have a higher one.
 * @accesses: The accesses to lines of each rate. Once summed, of that rate or less.
 */
struct traffic {
	double	lines[NR_RATES];
	double	accesses[NR_RATES];
};

/**
 * struct window - Points that are near in time, and the room to work on them.
 * @hardware: The caches.
 * @first: The points, in order of time.
 * @nr: How many they are.
 * @spots: The same, in order of address.
 * @nr_pools: How many pools they have.
 * @pool_of: For each instruction, room to count its points. It is left as zeroes.
 * @pools: The traffic of each pool.
 */
struct window {
	const struct hardware	*hardware;
	struct point		**first;
	size_t			nr;
	struct spot		spots[2 * WINDOW];
	u32			nr_pools;
	int			*pool_of;
	struct traffic		pools[MAX_POOLS];
};

#define window__for_each_spot(pos, window) \
	for (struct spot *pos = (window)->spots; pos < (window)->spots + (window)->nr; pos++)

static int rate__index(double rate)
{
	return rate ? min(max(NR_RATES / 2 + (int)lround(2 * log2(rate)), 0), NR_RATES - 1) : 0;
}

static void traffic__add(struct traffic *traffic, double density, double cost)
{
	int index = rate__index(density / cost);

	if (!density)
		return;
	traffic->lines[index] += 1 / density;
	traffic->accesses[index] += 1 / cost;
}

static void traffic__sum(struct traffic *traffic)
{
	double above = 0;

	for (int i = 1; i < NR_RATES; i++)
		traffic->accesses[i] += traffic->accesses[i - 1];
	for (int i = NR_RATES - 1; i >= 0; i--) {
		double here = traffic->lines[i];

		traffic->lines[i] = above;
		above += here;
	}
}

/* The first level that can keep the line of @spot from one use to the next. */
static enum cost traffic__level(const struct traffic *traffic, const struct spot *spot, double cost,
				const struct hardware *hardware, u64 nr_l3)
{
	double rate = spot->density / cost, bytes;
	int index = rate__index(rate);

	if (!spot->density)
		return COST_UNKNOWN;
	bytes = (traffic->lines[index] + traffic->accesses[index] / rate) * LINE_BYTES *
		spot->point->crowding;
	return bytes <= hardware->l1 ? COST_L1 : bytes <= hardware->l2 ? COST_L2 :
	       bytes <= hardware->l3 * nr_l3 ? COST_L3 : COST_DRAM;
}

/* Makes spots of @nr points, sorts them into pools, and finds their mates. Returns the pools. */
static u32 make_spots(struct spot *spots, struct point **points, size_t nr, int *pool_of)
{
	int nr_pools = MIXED_POOL + 1;

	for (size_t i = 0; i < nr; i++)
		pool_of[points[i]->trail->instruction]--;
	for (size_t i = 0; i < nr; i++) {
		int *pool = &pool_of[points[i]->trail->instruction];

		if (*pool < 0)
			*pool = -*pool >= POOL_POINTS ? nr_pools++ : MIXED_POOL;
		spots[i] = (struct spot){ .point = points[i], .pool = *pool };
	}
	for (size_t i = 0; i < nr; i++)
		pool_of[points[i]->trail->instruction] = 0;
	spots__find_mates(spots, nr);
	return nr_pools;
}

static int line_in_page(const struct spot *spot)
{
	return (spot->point->position >> LINE_SHIFT) % PAGE_LINES;
}

/* Lines at the same place in their pages compete for the same few sets of a cache. */
static void window__find_crowding(struct window *window)
{
	double lines[PAGE_LINES] = {}, mean = 0;

	for (size_t i = 0; i < window->nr; i += window->spots[i].mates[0] + 1) {
		lines[line_in_page(&window->spots[i])]++;
		mean += 1.0 / PAGE_LINES;
	}
	window__for_each_spot(spot, window) {
		double here = lines[line_in_page(spot)];

		if (here > mean + 4 * sqrt(mean) + 4)
			spot->point->crowding = here / mean;
	}
}

static size_t window__index(const struct window *window, const struct point *point)
{
	return count_leading(i, window->nr, window->first[i]->serial < point->serial);
}

/* A loop that stays long on one block before it takes the next uses only that block. */
static int window__find_bursts(struct window *window, size_t size, float *densities)
{
	struct spot spots[256];

	for (size_t at = 0; at + size <= window->nr; at += size) {
		if (spots__find_density(spots, size, make_spots(spots, window->first + at, size,
								window->pool_of)))
			return -ENOMEM;
		for (struct spot *spot = spots; spot < spots + size; spot++) {
			const struct counts *counts = &spot->point->trail->row.counts;
			float *density = &densities[window__index(window, spot->point)];
			float here = spot->density * window->nr / size;

			if (spot->scale < NR_SCALES && here > BURST * *density &&
			    spot->density * counts->period / counts->samples > ONE_MISS)
				*density = here;
		}
	}
	return 0;
}

static int window__find_densities(struct window *window)
{
	float densities[2 * WINDOW];
	int err = spots__find_density(window->spots, window->nr, window->nr_pools);

	for (size_t i = 0; i < window->nr; i++)
		densities[window__index(window, window->spots[i].point)] = window->spots[i].density;
	for (size_t i = 0; i < ARRAY_SIZE(short_windows); i++)
		err = err ?: window__find_bursts(window, short_windows[i], densities);
	for (size_t i = 0; i < window->nr; i++)
		window->spots[i].density = densities[window__index(window, window->spots[i].point)];
	return err;
}

/* What an access to @spot would cost if its pool had the caches to itself. */
static double window__cost(const struct window *window, const struct spot *spot)
{
	return access_costs[traffic__level(&window->pools[spot->pool], spot, 1,
					   window->hardware, 1)];
}

static void window__find_traffic(struct window *window, struct traffic *all)
{
	memset(window->pools, 0, window->nr_pools * sizeof(window->pools[0]));
	window__for_each_spot(spot, window)
		traffic__add(&window->pools[spot->pool], spot->density, 1);
	for (u32 pool = 0; pool < window->nr_pools; pool++)
		traffic__sum(&window->pools[pool]);
	window__for_each_spot(spot, window)
		traffic__add(all, spot->density, window__cost(window, spot));
	traffic__sum(all);
}

static int window__judge_thread(struct window *window)
{
	struct traffic all = {};

	window__find_crowding(window);
	if (window__find_densities(window))
		return -ENOMEM;
	window__find_traffic(window, &all);
	window__for_each_spot(spot, window)
		spot->point->level = traffic__level(&all, spot, window__cost(window, spot),
						    window->hardware, 1);
	return 0;
}

/* A line is contended if it is written, and goes to and fro between CPUs that run at once. */
static void find_contention(struct spot *line, size_t nr)
{
	size_t moves = 0;
	bool written = false;

	for (size_t i = 0; i < nr; i++) {
		const struct point *point = line[i].point, *before = line[i - !!i].point;

		written |= point->writes || point->trail->loop.writes_back;
		moves += point->in_company && point->cpu != before->cpu &&
			 point->thread != before->thread;
	}
	/* A thread that hands its data on does so once. Those that contend keep taking turns. */
	if (!written || moves < 2 || moves < nr / 50)
		return;
	for (size_t i = 0; i < nr; i++) {
		if (line[i].point->in_company)
			line[i].point->level = COST_CONTENDED;
	}
}

/* Threads have their own L1 and L2, but share L3. */
static int window__judge_together(struct window *window)
{
	struct traffic all = {};
	u64 cpus = 0, nr_l3;

	if (window__find_densities(window))
		return -ENOMEM;
	window__find_traffic(window, &all);
	for (size_t i = 0; i < window->nr; i++)
		cpus |= 1ULL << (window->first[i]->cpu & 63);
	nr_l3 = min_t(u64, window->hardware->nr_l3, __builtin_popcountll(cpus));

	window__for_each_spot(spot, window) {
		enum cost level = traffic__level(&all, spot, window__cost(window, spot),
						 window->hardware, nr_l3);
		struct point *point = spot->point;

		if (point->level == COST_UNKNOWN || (point->level == COST_L3 && level == COST_DRAM))
			point->level = level;
	}
	for (size_t i = 0; i < window->nr; i += window->spots[i].mates[0] + 1)
		find_contention(&window->spots[i], window->spots[i].mates[0] + 1);
	return 0;
}

/* Splits @nr points into even windows, of up to twice WINDOW. */
static int window__slide(struct window *window, struct point **points, size_t nr,
			 int (*judge)(struct window *window))
{
	size_t parts = max_t(size_t, nr / WINDOW, 1);
	int err = 0;

	for (size_t part = 0; !err && part < parts; part++) {
		window->first = points + part * nr / parts;
		window->nr = points + (part + 1) * nr / parts - window->first;
		window->nr_pools = make_spots(window->spots, window->first, window->nr,
					      window->pool_of);
		err = judge(window);
	}
	return err;
}

static int by_time(const void *first, const void *second)
{
	const struct point *a = *(void * const *)first, *b = *(void * const *)second;

	return (a->serial > b->serial) - (a->serial < b->serial);
}

static int by_thread(const void *first, const void *second)
{
	const struct point *a = *(void * const *)first, *b = *(void * const *)second;

	return a->thread == b->thread ? by_time(first, second) : a->thread < b->thread ? -1 : 1;
}

static int find_levels(struct window *window, struct point **points, size_t nr)
{
	int err = 0;

	qsort(points, nr, sizeof(*points), by_thread);
	for (size_t first = 0, end = 0; !err && first < nr; first = end) {
		while (end < nr && points[end]->thread == points[first]->thread)
			end++;
		err = window__slide(window, points + first, end - first, window__judge_thread);
	}
	if (err || !nr || points[0]->thread == points[nr - 1]->thread)
		return err;
	qsort(points, nr, sizeof(*points), by_time);
	return window__slide(window, points, nr, window__judge_together);
}

int trails__find_levels(struct trails *trails, u32 nr_instructions)
{
	struct point **points = calloc(trails->points.nr + 1, sizeof(*points));
	int *pool_of = calloc(nr_instructions + 1, sizeof(*pool_of));
	struct window *window = calloc(1, sizeof(*window));
	int err = -ENOMEM;
	size_t nr = 0;

	if (points && pool_of && window) {
		for (size_t i = 0; i < trails->points.nr; i++) {
			if (source__measures_time(trails->points.all[i].trail->key.source))
				points[nr++] = &trails->points.all[i];
		}
		window->hardware = &trails->recording->hardware;
		window->pool_of = pool_of;
		err = window->hardware->l1 ? find_levels(window, points, nr) : 0;
	}
	free(window);
	free(pool_of);
	free(points);
	return err;
}
