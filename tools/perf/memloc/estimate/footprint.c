// SPDX-License-Identifier: GPL-2.0
/*
 * Estimates how many cache lines a row uses. Each sample stands for 1 / density lines,
 * which is the Horvitz-Thompson estimator. The sum is bounded by what holds the data.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/symbol.h"
#include "memloc/estimate/density.h"
#include "memloc/estimate/estimate.h"
#include "memloc/estimate/footprint.h"
#include "memloc/estimate/skew.h"
#include "memloc/estimate/wait.h"
#include "memloc/names/alloc_site.h"
#include "memloc/read/heap_reader.h"
#include "memloc/read/recording.h"

#define MIN_SAMPLES	12
/* The most samples of its sites that a row goes by, for each of its own. */
#define MAX_BORROWED	8
#define MOST		0.9
/* The most samples that the footprint of a whole recording goes by. */
#define QUICK_SAMPLES	8192
/* The last percent of the time shows only in this many. */
#define MANY_SAMPLES	1000

/**
 * struct holder - The blocks of an allocation site, a variable, or the rest of an object.
 * @member: Its samples.
 * @key: Which it is.
 * @first: Its first sample by address.
 * @last: Its last.
 * @copies: How many processes have a copy of their own.
 * @lines: The lines that its samples stand for.
 * @seen: The lines that they lie on.
 * @swept: The most lines that one sweep went over.
 * @in_sweeps: How many of its samples are of sweeps, which use all lines alike.
 * @dealt: How many of its samples holder__deal() has had.
 * @dealt_lines: The lines that it has given them.
 * @is_sparse: It has so few samples that they also stand for holders that have none.
 */
struct holder {
	struct member			member;
	struct holder_key {
		const struct alloc_site	*alloc;
		const struct symbol	*variable;
		const struct object	*object;
	}				key;
	const struct kept_sample	*first, *last;
	double				copies, lines, seen, swept, in_sweeps;
	double				dealt, dealt_lines;
	bool				is_sparse;
};

DECLARE_SET(holders, struct holder);

static struct holder_key holder_of(const struct kept_sample *sample)
{
	const struct access_site_key *key = &sample->site->key;

	return key->alloc ? (struct holder_key){ .alloc = key->alloc } :
			    (struct holder_key){ NULL, key->variable, key->object };
}

/* The lines that blocks can lie in, if each starts in a line's last word. */
static double lines_of_blocks(const struct site_totals *totals)
{
	double lead = LINE_BYTES - sizeof(u64), blocks = totals->blocks;

	return fmin(blocks * ceil((lead + totals->max_size) / LINE_BYTES),
		    floor((totals->bytes + blocks * (lead + LINE_BYTES - 1)) / LINE_BYTES));
}

static double lines_between(u64 first, u64 last)
{
	return (last >> LINE_SHIFT) - (first >> LINE_SHIFT) + 1;
}

static double holder__limit(const struct holder *holder, const struct recording *recording)
{
	const struct access_site_key *key = &holder->first->site->key;
	double limit = INFINITY, nr = holder->member.samples, copies = holder->copies ?: 1;

	if (key->alloc && key->alloc->totals.blocks && !recording->heap->dropped)
		limit = lines_of_blocks(&key->alloc->totals);
	else if (key->variable && key->variable->end > key->variable->start)
		limit = copies * lines_between(key->variable->start, key->variable->end - 1);
	else if (!key->alloc && key->object->end > key->object->start)
		limit = copies * lines_between(key->object->start, key->object->end - 1);
	/* The German tank problem: the samples leave a gap at each end. */
	if (nr >= MIN_SAMPLES && holder->first->area == holder->last->area)
		limit = fmin(limit, lines_between(holder->first->drawn, holder->last->drawn) *
				    (nr + 1) / (nr - 1));
	return limit;
}

/* A sparse holder stands for @unseen others that have no sample. */
static double holder__lines(const struct holder *holder, double unseen,
			    const struct recording *recording)
{
	double limit = holder__limit(holder, recording) * (1 + holder->is_sparse * unseen);

	return fmax(fmin(fmax(holder->lines, holder->swept), limit), holder->seen);
}

/* By Chao's estimator of the species that were not caught, for each that was caught once. */
static double holders__unseen(const struct holders *holders)
{
	double once = 0, twice = 0;

	set__for_each(holder, holders) {
		once += holder->member.samples == 1;
		twice += holder->member.samples == 2;
	}
	return fmax(once - 1, 0) / (2 * (twice + 1));
}

/* A rare draw, which is of @every kept samples, has no more lines than there was time to fetch. */
static double draw__lines(const struct draw *draw, size_t every, const struct memory_speed *speed)
{
	const struct access_site *site = draw->sample->site;
	double each = site->loop.chases && draw->sample->level == COST_DRAM ?
		      level__latency(speed, COST_DRAM) :
		      LINE_BYTES / level__bandwidth(speed, COST_L2);

	return !source__measures_time(site->key.source) ? 1 / draw->density :
	       fmin(1 / draw->density, every / each * site->row.counts.period / site->nr_kept);
}

/* A loop over one member of large structs skips lines, which a page's density would count. */
static double access_site__most_lines(const struct access_site *site)
{
	const struct kept_sample *first = site->kept, *end = first + site->nr_kept;

	if (!access_site__sweeps(site) || site->stride <= LINE_BYTES || site->nr_kept < MIN_SAMPLES)
		return INFINITY;
	for (const struct kept_sample *sample = first; sample < end; sample++) {
		if (sample->area != first->area || (sample->position - site->lowest) % site->stride)
			return INFINITY;
	}
	return (site->highest - site->lowest) / site->stride + 1;
}

static int holders__add(struct holders *holders, const struct draw *draw, double lines)
{
	const struct access_site *site = draw->sample->site;
	struct holder_key key = holder_of(draw->sample);
	struct holder *holder = set__count(holders, key, 1, 0);

	if (!holder)
		return -ENOMEM;
	holder->is_sparse = draw->scale == NR_SCALES && (!holder->first || holder->is_sparse);
	holder->copies += draw->sample->is_private &&
			  (!holder->last || holder->last->area != draw->sample->area);
	holder->first = holder->first ?: draw->sample;
	holder->last = draw->sample;
	holder->lines += lines;
	holder->seen += 1.0 / (draw->collisions[0] + 1);
	/* A sweep waits most at the start of each page, which hides its other lines. */
	if (access_site__sweeps(site) && (site->speed || site->nr_kept >= MIN_SAMPLES)) {
		holder->swept = fmax(holder->swept, (site->highest - site->lowest) /
						    fmax(site->stride, LINE_BYTES));
		holder->in_sweeps++;
	}
	return 0;
}

/*
 * Of @all the holder's lines, those for a draw that claims @lines. Call it for the densest
 * first. The coldest estimates are the least sure, so they give up any excess (water-filling).
 */
static double holder__deal(struct holder *holder, double lines, double all)
{
	if (holder->in_sweeps >= MOST * holder->member.samples)
		lines *= fmax(all / holder->lines, 1);
	lines = fmin(lines, (all - holder->dealt_lines) / (holder->member.samples - holder->dealt));
	holder->dealt++;
	holder->dealt_lines += lines;
	return lines;
}

static int densest_first(const void *first, const void *second)
{
	const struct draw *a = first, *b = second;

	return (a->density < b->density) - (a->density > b->density);
}

/* Of the densest draws up to one: their lines, and the lines and draws of sparse holders. */
struct densest {
	double	lines, guessed;
	size_t	sparse;
};

/* Of the accesses with only a base: their time over that of the draws, and their arrays' lines. */
struct unaddressed {
	double	ratio, lines;
};

static struct unaddressed counts__unaddressed(const struct counts *counts)
{
	double drawn = 0, based = 0, bytes = 0;

	set__for_each(part, &counts->sites) {
		if (part->key->nr_kept) {
			drawn += part->member.samples;
		} else if (part->key->indexed) {
			based += part->member.samples;
			bytes += part->key->indexed;
		}
	}
	return (struct unaddressed){ based / fmax(drawn, 1), bytes / LINE_BYTES };
}

/* The bytes that hold @share of the time, or 0 if @nr draws cannot tell. */
static u64 hot_bytes(const struct densest *densest, size_t nr, struct unaddressed others,
		     double share)
{
	size_t enough = ceil(share * nr), noise = 2 * sqrt(nr * share * (1 - share));
	size_t without = ceil(share * nr * (1 + others.ratio));
	const struct densest *hot = &densest[enough];

	/* The @others may be spread over all of their arrays, and then more draws are needed. */
	if (others.lines > hot->lines && (without > nr || densest[without].lines > 2 * hot->lines))
		return 0;
	/* A few stray samples must not decide the size of data that is mostly elsewhere. */
	if (2 * hot->guessed > hot->lines && 2 * hot->sparse < nr)
		return 0;
	/* Where hot data ends and cold begins, chance decides by more than a factor of two. */
	if (densest[min(enough + noise, nr)].lines > 4 * densest[enough - noise].lines + PAGE_LINES)
		return 0;
	return llround(fmax(hot->lines, 1)) * LINE_BYTES;
}

static int count_lines(struct draw *draws, size_t nr, size_t every, struct unaddressed others,
		       const struct recording *recording, struct footprint *footprint)
{
	const struct memory_speed *speed = &recording->hardware.speed;
	struct densest *densest = calloc(nr + 1, sizeof(*densest));
	struct holders holders = {};
	int err = densest ? 0 : -ENOMEM;
	double touched = 0, unseen;
	size_t bounded = 0;

	for (const struct draw *draw = draws; !err && draw < draws + nr; draw++) {
		const struct object *object = draw->sample->site->key.object;

		err = holders__add(&holders, draw, draw__lines(draw, every, speed));
		bounded += object->end > object->start || draw->collisions[NR_SCALES - 2];
	}
	unseen = holders__unseen(&holders);
	set__for_each(holder, &holders)
		touched += holder__lines(holder, unseen, recording);

	qsort(draws, nr, sizeof(*draws), densest_first);
	for (size_t i = 0; !err && i < nr; i++) {
		struct holder_key key = holder_of(draws[i].sample);
		struct holder *holder = set__find(&holders, key);
		double lines = holder__deal(holder, draw__lines(&draws[i], every, speed),
					    holder__lines(holder, unseen, recording));

		lines = fmin(lines, draws[i].most_lines);
		densest[i + 1] = (struct densest){
			densest[i].lines + lines, densest[i].guessed + holder->is_sparse * lines,
			densest[i].sparse + holder->is_sparse,
		};
	}
	/* Samples that lie far apart, in memory of no known size, may stand for anything. */
	if (!err && bounded >= nr * MOST && touched < 1e15) {
		footprint->touched = llround(touched) * LINE_BYTES;
		for (int i = 0; i < NR_HOT_SHARES; i++)
			footprint->hot[i] = hot_bytes(densest, nr, others,
						      hot_share__percent(i) / 100.0);
	}
	set__clear(&holders.set);
	free(densest);
	return err;
}

/* Goes by about @most kept samples at most, which a hash picks. */
static int find_footprint(const struct counts *counts, size_t most,
			  const struct recording *recording, struct footprint *footprint)
{
	/* The small sites share a stratum, and one whose draws all get a density. */
	u32 nr_strata = MIXED_STRATUM + 2;
	size_t nr = 0, every;
	struct draw *draws;
	int err;

	*footprint = (struct footprint){};
	/* Addresses in no known object may be anywhere, so nothing would bound the estimate. */
	set__for_each(part, &counts->sites)
		nr += part->key->key.object ? part->key->nr_kept : 0;
	/*
	 * A row with a small part of its sites, as one of many stacks has, may use any part of
	 * their data. To leave it unknown also keeps the work for all rows linear.
	 */
	if (nr < MIN_SAMPLES || nr > MAX_BORROWED * counts->samples)
		return 0;
	draws = calloc(nr, sizeof(*draws));
	if (!draws)
		return -ENOMEM;

	every = nr / most + 1;
	nr = 0;
	set__for_each(part, &counts->sites) {
		const struct access_site *site = part->key;
		u32 stratum = site->nr_kept >= every * STRATUM_SAMPLES ? nr_strata++ :
									 MIXED_STRATUM + 1;
		float most_lines = every * access_site__most_lines(site) / site->nr_kept;

		for (size_t i = 0; site->key.object && i < site->nr_kept; i++) {
			if (key__mix(key__mix(1, site->kept[i].serial), 0) % every == 0)
				draws[nr++] = (struct draw){ .sample = &site->kept[i],
							     .stratum = stratum,
							     .most_lines = most_lines };
		}
	}
	count_collisions(draws, nr);
	err = find_densities(draws, nr, nr_strata);
	if (!err) {
		size_t doubtful = draws__fit_skew(draws, nr);

		err = count_lines(draws, nr, every, counts__unaddressed(counts), recording,
				  footprint);
		if (nr < MANY_SAMPLES || 100 * doubtful > nr)
			footprint->hot[HOT_99] = 0;
	}
	free(draws);
	return err;
}

int counts__footprint(const struct counts *counts, const struct access_sites *sites,
		      struct footprint *footprint)
{
	return find_footprint(counts, SIZE_MAX, sites->recording, footprint);
}

int access_sites__footprint(const struct access_sites *sites, struct footprint *footprint)
{
	struct counts all = { .source = sites->recording->main_source };
	int err = 0;

	*footprint = (struct footprint){};
	access_sites__for_each(site, sites) {
		if (site->key.source != all.source || site->key.hidden)
			continue;
		all.samples += site->row.counts.samples;
		if (!set__count(&all.sites, site, site->row.counts.period, 0))
			err = -ENOMEM;
	}
	if (!err && all.samples && counts__estimate(&all).has_size)
		err = find_footprint(&all, QUICK_SAMPLES, sites->recording, footprint);
	set__clear(&all.sites.set);
	return err;
}
