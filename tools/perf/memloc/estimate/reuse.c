// SPDX-License-Identifier: GPL-2.0
/*
 * Estimates the cache level of each kept sample from its reuse distance: the number of
 * distinct lines that are used between two uses of its line. An LRU cache that is larger
 * than that still holds the line.
 *
 * Samples are too far apart to show reuse directly, so the distance comes from the
 * independent reference model, much as in Che's approximation. Every line with a higher
 * access rate comes in between, and of those with a lower rate, a part. Densities give
 * the rates. Summing over all that a thread uses in a window of time lets small objects
 * together exceed a cache, and keeps phases apart.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/estimate/bouncing.h"
#include "memloc/estimate/reuse.h"
#include "memloc/model/search.h"
#include "memloc/read/recording.h"

/* In kept samples. This many are a second or two of one thread. */
#define WINDOW		4096
#define MAX_STRATA	(1 + 2 * WINDOW / STRATUM_SAMPLES)
/* A short window overrules a long one if it finds a line this many times as dense. */
#define BURST		4
/* With more nanoseconds than this on a line, fetching it once cannot explain the time. */
#define ONE_MISS	300
/* A CPU is busy if it had a kept sample within this many periods. */
#define RECENT		4
#define MAX_SHARERS	8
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
 * struct window - Kept samples that are near in time, and the room to work on them.
 * @caches: The caches of each CPU.
 * @first: The kept samples, in order of time.
 * @nr: How many they are.
 * @draws: The same, in order of address.
 * @nr_strata: How many strata they have.
 * @stratum_of: For each instruction, room to count its kept samples. It is left as zeroes.
 * @strata: The traffic of each stratum.
 */
struct window {
	const struct caches	*caches;
	struct kept_sample		**first;
	size_t			nr;
	struct draw		draws[2 * WINDOW];
	u32			nr_strata;
	int			*stratum_of;
	struct traffic		strata[MAX_STRATA];
};

#define window__for_each_draw(pos, window) \
	for (struct draw *pos = (window)->draws; pos < (window)->draws + (window)->nr; pos++)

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

/* The reuse distance of @draw, in bytes, or 0 if it is unknown. */
static double traffic__distance(const struct traffic *traffic, const struct draw *draw, double cost)
{
	double rate = draw->density / cost;
	int index = rate__index(rate);

	return rate ? (traffic->lines[index] + traffic->accesses[index] / rate) * LINE_BYTES *
		      draw->sample->crowding : 0;
}

/* The first level that holds @bytes for @sample's thread. With no @l3, it has its CPU's. */
static enum cost level_for(double bytes, const struct kept_sample *sample,
			   const struct caches *caches, u64 l3)
{
	if (!bytes)
		return COST_UNKNOWN;
	if (bytes * sample->l2_sharers <= caches__of(caches, sample->cpu, LEVEL_L1).size)
		return COST_L1;
	if (bytes * sample->l2_sharers <= caches__of(caches, sample->cpu, LEVEL_L2).size)
		return COST_L2;
	l3 = l3 ?: caches__of(caches, sample->cpu, LEVEL_L3).size;
	return bytes <= l3 ? COST_L3 : COST_DRAM;
}

/* Makes @nr draws, stratified by instruction, and counts collisions. Returns how many strata. */
static u32 make_draws(struct draw *draws, struct kept_sample **kept, size_t nr, int *stratum_of)
{
	int nr_strata = MIXED_STRATUM + 1;

	for (size_t i = 0; i < nr; i++)
		stratum_of[kept[i]->site->instruction]--;
	for (size_t i = 0; i < nr; i++) {
		int *stratum = &stratum_of[kept[i]->site->instruction];

		if (*stratum < 0)
			*stratum = -*stratum >= STRATUM_SAMPLES ? nr_strata++ : MIXED_STRATUM;
		draws[i] = (struct draw){ .sample = kept[i], .stratum = *stratum };
	}
	for (size_t i = 0; i < nr; i++)
		stratum_of[kept[i]->site->instruction] = 0;
	count_collisions(draws, nr);
	return nr_strata;
}

static int line_in_page(const struct draw *draw)
{
	return (draw->sample->drawn >> LINE_SHIFT) % PAGE_LINES;
}

/* Lines at the same place in their pages compete for the same few sets of a cache. */
static void window__find_crowding(struct window *window)
{
	double lines[PAGE_LINES] = {}, mean = 0;

	for (size_t i = 0; i < window->nr; i += window->draws[i].collisions[0] + 1) {
		lines[line_in_page(&window->draws[i])]++;
		mean += 1.0 / PAGE_LINES;
	}
	window__for_each_draw(draw, window) {
		double here = lines[line_in_page(draw)];

		if (here > mean + 4 * sqrt(mean) + 4)
			draw->sample->crowding = here / mean;
	}
}

static size_t window__index(const struct window *window, const struct kept_sample *sample)
{
	return count_leading(i, window->nr, window->first[i]->serial < sample->serial);
}

/* A loop that stays long on one block before it takes the next uses only that block. */
static int window__find_bursts(struct window *window, size_t size, float *densities)
{
	struct draw draws[256];

	for (size_t at = 0; at + size <= window->nr; at += size) {
		if (find_densities(draws, size,
				   make_draws(draws, window->first + at, size, window->stratum_of)))
			return -ENOMEM;
		for (struct draw *draw = draws; draw < draws + size; draw++) {
			const struct counts *counts = &draw->sample->site->row.counts;
			float *density = &densities[window__index(window, draw->sample)];
			float here = draw->density * window->nr / size;

			if (draw->scale < NR_SCALES && here > BURST * *density &&
			    draw->density * counts__mean_period(counts) > ONE_MISS)
				*density = here;
		}
	}
	return 0;
}

static int window__find_densities(struct window *window)
{
	float densities[2 * WINDOW];
	int err = find_densities(window->draws, window->nr, window->nr_strata);

	for (size_t i = 0; i < window->nr; i++)
		densities[window__index(window, window->draws[i].sample)] =
			window->draws[i].density;
	for (size_t i = 0; i < ARRAY_SIZE(short_windows); i++)
		err = err ?: window__find_bursts(window, short_windows[i], densities);
	for (size_t i = 0; i < window->nr; i++)
		window->draws[i].density =
			densities[window__index(window, window->draws[i].sample)];
	return err;
}

/* What an access to @draw would cost if its stratum had the caches to itself. */
static double window__cost(const struct window *window, const struct draw *draw)
{
	double distance = traffic__distance(&window->strata[draw->stratum], draw, 1);

	return access_costs[level_for(distance, draw->sample, window->caches, 0)];
}

static void window__find_traffic(struct window *window, struct traffic *all)
{
	memset(window->strata, 0, window->nr_strata * sizeof(window->strata[0]));
	window__for_each_draw(draw, window)
		traffic__add(&window->strata[draw->stratum], draw->density, 1);
	for (u32 stratum = 0; stratum < window->nr_strata; stratum++)
		traffic__sum(&window->strata[stratum]);
	window__for_each_draw(draw, window)
		traffic__add(all, draw->density, window__cost(window, draw));
	traffic__sum(all);
}

static int window__judge_thread(struct window *window)
{
	struct traffic all = {};

	window__find_crowding(window);
	if (window__find_densities(window))
		return -ENOMEM;
	window__find_traffic(window, &all);
	window__for_each_draw(draw, window) {
		struct kept_sample *sample = draw->sample;

		sample->distance = traffic__distance(&all, draw, window__cost(window, draw));
		sample->level = level_for(sample->distance, sample, window->caches, 0);
	}
	return 0;
}

/* The bytes of all L3 caches that the window's CPUs have. */
static u64 window__l3(const struct window *window)
{
	u64 seen[16] = {}, bytes = 0;

	for (size_t i = 0; i < window->nr; i++) {
		struct cpu_cache l3 = caches__of(window->caches, window->first[i]->cpu, LEVEL_L3);
		u64 *word = &seen[l3.first_cpu / 64 % ARRAY_SIZE(seen)],
		    bit = 1ULL << l3.first_cpu % 64;

		bytes += *word & bit ? 0 : l3.size;
		*word |= bit;
	}
	return bytes;
}

/* Threads have their own L1 and L2, but share L3. */
static int window__judge_together(struct window *window)
{
	struct traffic all = {};
	u64 l3 = window__l3(window);

	if (window__find_densities(window))
		return -ENOMEM;
	window__find_traffic(window, &all);
	window__for_each_draw(draw, window) {
		double distance = traffic__distance(&all, draw, window__cost(window, draw));
		struct kept_sample *sample = draw->sample;
		enum cost level = level_for(distance, sample, window->caches, l3);

		if (sample->level == COST_UNKNOWN ||
		    (sample->level == COST_L3 && level == COST_DRAM))
			sample->level = level;
	}
	for (size_t i = 0; i < window->nr; i += window->draws[i].collisions[0] + 1)
		find_bouncing(&window->draws[i], window->draws[i].collisions[0] + 1);
	return 0;
}

/* Splits @nr kept samples into even windows, of up to twice WINDOW. */
static int window__slide(struct window *window, struct kept_sample **kept, size_t nr,
			 int (*judge)(struct window *window))
{
	size_t parts = max_t(size_t, nr / WINDOW, 1);
	int err = 0;

	for (size_t part = 0; !err && part < parts; part++) {
		window->first = kept + part * nr / parts;
		window->nr = kept + (part + 1) * nr / parts - window->first;
		window->nr_strata =
			make_draws(window->draws, window->first, window->nr, window->stratum_of);
		err = judge(window);
	}
	return err;
}

static int by_time(const void *first, const void *second)
{
	const struct kept_sample *a = *(void * const *)first, *b = *(void * const *)second;

	return (a->serial > b->serial) - (a->serial < b->serial);
}

static int by_thread(const void *first, const void *second)
{
	const struct kept_sample *a = *(void * const *)first, *b = *(void * const *)second;

	return a->thread == b->thread ? by_time(first, second) : a->thread < b->thread ? -1 : 1;
}

/* Threads that run at once on SMT siblings, or on a cluster of small cores, share an L2. */
static int count_l2_sharers(const struct caches *caches, struct kept_sample **kept, size_t nr)
{
	const struct kept_sample **latest = calloc(caches->nr_cpus + 1, sizeof(*latest));

	if (!latest)
		return -ENOMEM;
	for (size_t i = 0; i < nr; i++) {
		struct kept_sample *sample = kept[i];
		const struct counts *counts = &sample->site->row.counts;
		int cpu = sample->cpu;

		if (cpu < 0 || cpu >= caches->nr_cpus)
			continue;
		latest[cpu] = sample;
		for (int n = 0; n < MAX_SHARERS; n++) {
			cpu = caches__of(caches, cpu, LEVEL_L2).next_cpu;
			if (cpu == sample->cpu)
				break;
			sample->l2_sharers += latest[cpu] &&
					      latest[cpu]->thread != sample->thread &&
					      sample->time - latest[cpu]->time <=
						      RECENT * counts__mean_period(counts);
		}
	}
	free(latest);
	return 0;
}

static int find_levels(struct window *window, struct kept_sample **kept, size_t nr)
{
	int err;

	qsort(kept, nr, sizeof(*kept), by_time);
	err = count_l2_sharers(window->caches, kept, nr);
	qsort(kept, nr, sizeof(*kept), by_thread);
	for (size_t first = 0, end = 0; !err && first < nr; first = end) {
		while (end < nr && kept[end]->thread == kept[first]->thread)
			end++;
		err = window__slide(window, kept + first, end - first, window__judge_thread);
	}
	if (err || !nr || kept[0]->thread == kept[nr - 1]->thread)
		return err;
	qsort(kept, nr, sizeof(*kept), by_time);
	return window__slide(window, kept, nr, window__judge_together);
}

int access_sites__find_levels(struct access_sites *sites, u32 nr_instructions)
{
	struct kept_sample **kept = calloc(sites->kept.nr + 1, sizeof(*kept));
	int *stratum_of = calloc(nr_instructions + 1, sizeof(*stratum_of));
	struct window *window = calloc(1, sizeof(*window));
	int err = -ENOMEM;
	size_t nr = 0;

	if (kept && stratum_of && window) {
		for (size_t i = 0; i < sites->kept.nr; i++) {
			if (source__measures_time(sites->kept.all[i].site->key.source))
				kept[nr++] = &sites->kept.all[i];
		}
		window->caches = &sites->recording->caches;
		window->stratum_of = stratum_of;
		err = caches__of(window->caches, 0, LEVEL_L2).size ? find_levels(window, kept, nr) :
								     0;
	}
	free(window);
	free(stratum_of);
	free(kept);
	return err;
}
