// SPDX-License-Identifier: GPL-2.0
/*
 * Describes each slice of a run by how its samples are shared among pieces of code and
 * kinds of time, much as SimPoint's basic block vectors do, and finds the change points.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/estimate/boundary.h"
#include "memloc/model/search.h"
#include "memloc/names/binary.h"
#include "memloc/read/recording.h"

/*
 * What a boundary must gain, in nats for each sample of the run. As it grows with the run,
 * more samples show no more phases. For code that runs nowhere else it takes 1.3% of the run
 * at either end, or 3% amid it. Two loops that take turns need 10% for each turn.
 */
#define PENALTY		0.07
/* A piece of code has at least this part of the samples, and this many. */
#define MAX_PIECES	64
#define PIECE_SAMPLES	16
/* Pieces end where this many bytes do. How the samples fall within a loop is no matter. */
#define PIECE_SHIFT	8
#define SLICE_SAMPLES	4
/* The weight that a kept sample loses with each slice that it is away. */
#define FADING		0.3

/* One piece of code in one slice: its moments by cost, and its kept samples by level. */
struct cell {
	float	moments[COST_MAX + 1];
	float	kept[COST_MAX];
};

/**
 * struct slicing - The samples of one event, by time and by code.
 * @sites: The access sites.
 * @source: The event.
 * @moments: Those of the timeline's moments that it took.
 * @nr_moments: How many they are.
 * @nr_slices: How many slices there are. Each counts alike, however many threads ran in it.
 * @firsts: The first moment of each slice, and then @nr_moments.
 * @piece_of: By a site's serial number, 1 more than its piece of code; 0 if it has no moment.
 * @nr_pieces: How many pieces there are.
 * @cells: For each slice, a row with a cell for each piece.
 */
struct slicing {
	const struct access_sites	*sites;
	const struct source		*source;
	const struct moment		**moments;
	size_t				nr_moments, nr_slices;
	size_t				firsts[MAX_SLICES + 1];
	u8				*piece_of;
	size_t				nr_pieces;
	struct cell			*cells;
};

static double slicing__weight(const struct slicing *slicing, size_t slice)
{
	return 1.0 / (slicing->firsts[slice + 1] - slicing->firsts[slice]);
}

static u64 slicing__start(const struct slicing *slicing, size_t slice)
{
	return slicing->moments[slicing->firsts[slice]]->time;
}

static struct cell *slicing__cell(const struct slicing *slicing, size_t slice, size_t piece)
{
	return &slicing->cells[slice * slicing->nr_pieces + piece];
}

/*
 * How far moment @i advances a clock that runs while any thread does. A wait for a CPU then
 * takes no time, and many threads do not drown out one that ran alone for as long.
 */
static double slicing__tick(const struct slicing *slicing, size_t i)
{
	const struct moment *moment = slicing->moments[i];
	u64 most = moment->period << slicing->sites->timeline.thinning;

	if (!source__measures_time(slicing->source))
		return 1;
	return i ? min(moment->time - slicing->moments[i - 1]->time, most) : most;
}

static void slicing__cut(struct slicing *slicing)
{
	size_t nr = min_t(size_t, slicing->nr_moments / SLICE_SAMPLES, MAX_SLICES);
	double length = 0, clock = 0;

	for (size_t i = 0; i < slicing->nr_moments; i++)
		length += slicing__tick(slicing, i);
	for (size_t i = 0; i < slicing->nr_moments && slicing->nr_slices < nr; i++) {
		if (clock * nr >= length * slicing->nr_slices)
			slicing->firsts[slicing->nr_slices++] = i;
		clock += slicing__tick(slicing, i);
	}
	slicing->firsts[slicing->nr_slices] = slicing->nr_moments;
}

/* An access site, where its code lies, and how many slices its moments add up to. */
struct weighed_site {
	u64		serial;
	const char	*binary;
	u64		span;
	double		weight;
};

static void weighed_site__init(struct weighed_site *weighed, const struct access_site *site)
{
	/* What the kernel does is told by the kind of time. */
	bool has_code = site->map && !access_site__in_kernel(site);

	weighed->serial = site->row.serial;
	weighed->binary = has_code ? dso__name(map__dso(site->map)) : "";
	weighed->span = access_site__in_kernel(site) ? 0 : site->key.ip >> PIECE_SHIFT;
}

static int by_code(const void *first, const void *second)
{
	const struct weighed_site *a = first, *b = second;

	return (a->binary == b->binary ? 0 : strcmp(a->binary, b->binary)) ?:
	       (a->span > b->span) - (a->span < b->span);
}

/*
 * Hot code is a piece by itself, and cold code is pooled with its neighbours. That needs no
 * symbols, and leaves no category so small that it would differ by chance.
 */
static int slicing__find_pieces(struct slicing *slicing)
{
	size_t nr_sites = slicing->sites->rows.nr_made, nr = 0;
	struct weighed_site *all = calloc(nr_sites, sizeof(*all));
	double enough = slicing->nr_slices *
			fmax(1.0 / MAX_PIECES, (double)PIECE_SAMPLES / slicing->nr_moments);
	double pooled = enough;

	slicing->piece_of = calloc(nr_sites, sizeof(*slicing->piece_of));
	if (!all || !slicing->piece_of) {
		free(all);
		return -ENOMEM;
	}
	for (size_t slice = 0; slice < slicing->nr_slices; slice++) {
		for (size_t i = slicing->firsts[slice]; i < slicing->firsts[slice + 1]; i++) {
			const struct access_site *site = slicing->moments[i]->site;

			if (!all[site->row.serial].weight)
				weighed_site__init(&all[site->row.serial], site);
			all[site->row.serial].weight += slicing__weight(slicing, slice);
		}
	}
	for (size_t i = 0; i < nr_sites; i++) {
		if (all[i].weight)
			all[nr++] = all[i];
	}
	qsort(all, nr, sizeof(*all), by_code);
	for (size_t first = 0, end = 0; first < nr; ) {
		double weight = 0;

		while (end < nr && !by_code(&all[first], &all[end]))
			weight += all[end++].weight;
		if (pooled >= enough || weight >= enough) {
			slicing->nr_pieces++;
			pooled = 0;
		}
		pooled += weight;
		while (first < end)
			slicing->piece_of[all[first++].serial] = slicing->nr_pieces;
	}
	free(all);
	return 0;
}

/*
 * Data of about a cache's size can be judged to fit at one time and not at the next. So a
 * sample is shared among the levels, by a miss ratio that rises smoothly with its distance.
 */
static void cell__add_kept(struct cell *cell, const struct kept_sample *sample,
			   const struct caches *caches)
{
	double distance = sample->distance, beyond_l2, beyond_l3;

	if (sample->level == COST_CONTENDED || !distance) {
		cell->kept[sample->level]++;
		return;
	}
	beyond_l2 = distance / (distance + caches__of(caches, sample->cpu, LEVEL_L2).size);
	beyond_l3 = distance / (distance + caches__of(caches, sample->cpu, LEVEL_L3).size);
	beyond_l3 = fmin(beyond_l3, beyond_l2);
	cell->kept[COST_L2] += 1 - beyond_l2;
	cell->kept[COST_L3] += beyond_l2 - beyond_l3;
	cell->kept[COST_DRAM] += beyond_l3;
}

static int slicing__count(struct slicing *slicing)
{
	const struct kept_samples *kept = &slicing->sites->kept;
	size_t nr = slicing->nr_slices;

	slicing->cells = calloc(nr * slicing->nr_pieces, sizeof(*slicing->cells));
	if (!slicing->cells)
		return -ENOMEM;
	for (size_t slice = 0; slice < nr; slice++) {
		for (size_t i = slicing->firsts[slice]; i < slicing->firsts[slice + 1]; i++) {
			const struct moment *moment = slicing->moments[i];
			size_t piece = slicing->piece_of[moment->site->row.serial] - 1;

			slicing__cell(slicing, slice, piece)->moments[moment->cost] +=
				slicing__weight(slicing, slice);
		}
	}
	for (const struct kept_sample *sample = kept->all; sample < kept->all + kept->nr;
	     sample++) {
		size_t piece = slicing->piece_of[sample->site->row.serial];
		size_t slice = count_leading(i, nr - 1,
					     slicing__start(slicing, i + 1) <= sample->time);

		if (piece)
			cell__add_kept(slicing__cell(slicing, slice, piece - 1), sample,
				       &slicing->sites->recording->caches);
	}
	return 0;
}

/*
 * Gives the moments of @piece that need a level those of the kept samples nearest in time,
 * by exponential smoothing in both directions. A long recording keeps none in most slices.
 */
static void slicing__spread_levels(struct slicing *slicing, size_t piece)
{
	double later[MAX_SLICES + 1][COST_MAX], earlier[COST_MAX] = {};
	size_t nr = slicing->nr_slices;

	memset(later[nr], 0, sizeof(later[nr]));
	for (size_t slice = nr; slice--; ) {
		for (int cost = 0; cost < COST_MAX; cost++)
			later[slice][cost] = FADING * later[slice + 1][cost] +
					     slicing__cell(slicing, slice, piece)->kept[cost];
	}
	for (size_t slice = 0; slice < nr; slice++) {
		struct cell *cell = slicing__cell(slicing, slice, piece);
		double all = 0;

		for (int cost = 0; cost < COST_MAX; cost++)
			all += earlier[cost] + later[slice][cost];
		for (int cost = 0; cost < COST_MAX; cost++) {
			double share = all ? (earlier[cost] + later[slice][cost]) / all :
					     cost == COST_UNKNOWN;

			cell->moments[cost] += share * cell->moments[COST_MAX];
			earlier[cost] = FADING * (earlier[cost] + cell->kept[cost]);
		}
	}
}

/* The categories are those pairs of a piece and a cost that occur. */
static int slicing__sum_up(const struct slicing *slicing, struct series *series)
{
	size_t nr = 0, categories[(2 * MAX_PIECES + 1) * COST_MAX];

	for (size_t pair = 0; pair < slicing->nr_pieces * COST_MAX; pair++) {
		size_t slice = 0;

		while (slice < slicing->nr_slices &&
		       !slicing__cell(slicing, slice, pair / COST_MAX)->moments[pair % COST_MAX])
			slice++;
		if (slice < slicing->nr_slices)
			categories[nr++] = pair;
	}
	*series = (struct series){ slicing->nr_slices, nr,
				   calloc((slicing->nr_slices + 1) * nr, sizeof(*series->sums)) };
	for (size_t i = 0; series->sums && i < slicing->nr_slices * nr; i++) {
		size_t pair = categories[i % nr];
		const struct cell *cell = slicing__cell(slicing, i / nr, pair / COST_MAX);

		series->sums[i + nr] = series->sums[i] + cell->moments[pair % COST_MAX];
	}
	return series->sums ? 0 : -ENOMEM;
}

/*
 * Chance alone lets a cut gain half a nat for each category (Miller and Madow), and
 * the choice of its place the logarithm of the places. That matters in a short run.
 */
static double slicing__penalty(const struct slicing *slicing, const struct series *series)
{
	double sample = 0;

	for (size_t slice = 0; slice < slicing->nr_slices; slice++)
		sample += slicing__weight(slicing, slice) / slicing->nr_slices;
	return PENALTY * slicing->nr_slices +
	       sample * (series->nr_categories / 2.0 + 2 * log(slicing->nr_slices));
}

static int slicing__find_boundaries(struct slicing *slicing, u64 starts[MAX_SLICES])
{
	size_t edges[MAX_SLICES + 1], nr;
	struct series series;

	slicing__cut(slicing);
	if (slicing__find_pieces(slicing) || slicing__count(slicing))
		return -ENOMEM;
	for (size_t piece = 0; piece < slicing->nr_pieces; piece++)
		slicing__spread_levels(slicing, piece);
	if (slicing__sum_up(slicing, &series))
		return -ENOMEM;
	nr = series__segment(&series, slicing__penalty(slicing, &series), edges);
	for (size_t i = 1; i < nr; i++)
		starts[i] = slicing__start(slicing, edges[i]);
	free(series.sums);
	return nr;
}

/* Generated code is believed only after some looks. That is no phase of the program's. */
static bool moment__is_unread(const struct moment *moment)
{
	return moment->cost == COST_UNKNOWN && !moment->has_address && moment->site->map &&
	       binary__is_jit(map__dso(moment->site->map));
}

int access_sites__find_boundaries(const struct access_sites *sites, u64 starts[MAX_SLICES])
{
	const struct timeline *timeline = &sites->timeline;
	struct slicing slicing = {
		.sites = sites,
		.source = sites->recording->main_source,
		.moments = calloc(timeline->nr + 1, sizeof(*slicing.moments)),
	};
	int nr = 1;

	if (!slicing.moments)
		return -ENOMEM;
	for (const struct moment *moment = timeline->all; moment < timeline->all + timeline->nr;
	     moment++) {
		if (moment->site && moment->site->key.source == slicing.source &&
		    !moment__is_unread(moment))
			slicing.moments[slicing.nr_moments++] = moment;
	}
	if (slicing.nr_moments >= 2 * PIECE_SAMPLES)
		nr = slicing__find_boundaries(&slicing, starts);
	free(slicing.cells);
	free(slicing.piece_of);
	free(slicing.moments);
	return nr;
}
