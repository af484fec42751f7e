// SPDX-License-Identifier: GPL-2.0
/*
 * Estimates how many cache lines a row uses, and how few have most of its time. Its memory
 * is divided into zones, which count only the lines that can hold the row's data. Zones of
 * one density make a spectrum, and the spectra give the rates of all lines, seen or not.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/zalloc.h>
#include "util/symbol.h"
#include "memloc/estimate/estimate.h"
#include "memloc/estimate/footprint.h"
#include "memloc/estimate/spectrum.h"
#include "memloc/estimate/wait.h"
#include "memloc/estimate/zone.h"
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
/* No machine has more, and their bytes still fit 64 bits. */
#define MAX_LINES	1e15
/* Densities of zones are told apart to a factor of 2. */
#define NR_DENSITIES	32

#define FEW_SAMPLES	"few samples"
#define NO_ADDRESSES	"no addresses"
#define UNEVEN_USE	"uneven use"

/**
 * struct holder - What holds some of the data.
 * @member: Its samples.
 * @key: Which it is.
 * @first: Its first sample by address.
 * @last: Its last.
 * @copies: How many processes have a copy of their own.
 * @spanned: The lines of the zones that it has samples in.
 * @zone: The last zone that has counted it.
 */
struct holder {
	struct member			member;
	struct holder_key		key;
	const struct kept_sample	*first, *last;
	double				copies, spanned;
	const struct zone		*zone;
};

DECLARE_SET(holders, struct holder);

/**
 * struct draw - A kept sample that a footprint goes by.
 * @sample: The kept sample.
 * @area: Its area. A sweep that skips lines has one to itself, as it is denser on fewer.
 * @line: Its line there.
 * @most_lines: The most lines that it can stand for.
 * @on_line: In the first draw of a line, how many the line has. Otherwise 0.
 * @is_stray: Whether its area has only a few sampled lines.
 */
struct draw {
	const struct kept_sample	*sample;
	u64				area, line;
	float				most_lines;
	u32				on_line;
	bool				is_stray;
};

/**
 * struct census - The work on one footprint.
 * @recording: What is known of the recording as a whole.
 * @holders: What holds their data.
 * @unseen: How many holders with no sample there are for each that has one only.
 * @unbounded: How many draws lie far apart, in memory of no known size.
 * @strata: The zones so far, by their density.
 * @spanned: The lines of those that have samples.
 * @mixtures: What those add up to.
 * @nr: How many draws there are.
 * @draws: The draws, in the order of their addresses.
 */
struct census {
	const struct recording	*recording;
	struct holders		holders;
	double			unseen;
	size_t			unbounded;
	struct spectrum		strata[NR_EVENNESSES][NR_DENSITIES];
	double			spanned;
	struct mixtures		mixtures;
	size_t			nr;
	struct draw		draws[];
};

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

/* The most lines that @holder has, with those of the unsampled holders that it stands for. */
static double holder__limit(const struct holder *holder, const struct census *census)
{
	const struct access_site_key *key = &holder->first->site->key;
	double limit = INFINITY, copies = holder->copies ?: 1;

	if (key->alloc && key->alloc->totals.blocks && !census->recording->heap->dropped)
		limit = lines_of_blocks(&key->alloc->totals);
	else if (key->variable && key->variable->end > key->variable->start)
		limit = copies * lines_between(key->variable->start, key->variable->end - 1);
	else if (!key->alloc && object__size(key->object))
		limit = copies * lines_between(key->object->start, key->object->end - 1);
	return holder->member.samples == 1 ? limit * (1 + census->unseen) : limit;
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

/* A sample stands for no more lines than there was time to fetch. */
static double kept_sample__most_lines(const struct kept_sample *sample,
				      const struct memory_speed *speed)
{
	const struct access_site *site = sample->site;
	double each = site->loop.chases && sample->level == COST_DRAM ?
		      level__latency(speed, COST_DRAM) / site->loop.chases :
		      LINE_BYTES / level__bandwidth(speed, COST_L2);

	if (!source__measures_time(site->key.source))
		return INFINITY;
	return site->row.counts.period / each / site->nr_kept;
}

/* A loop over one member of large structs skips lines, which a zone would count. */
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

static struct holder *census__holder(struct census *census, const struct draw *draw)
{
	return set__find(&census->holders, access_site__holder(draw->sample->site));
}

static int census__find_holders(struct census *census)
{
	for (size_t i = 0; i < census->nr; i++) {
		const struct kept_sample *sample = census->draws[i].sample;
		struct holder_key key = access_site__holder(sample->site);
		struct holder *holder = set__count(&census->holders, key, 1, 0);

		if (!holder)
			return -ENOMEM;
		holder->copies += sample->is_private &&
				  (!holder->last || holder->last->area != sample->area);
		holder->first = holder->first ?: sample;
		holder->last = sample;
	}
	census->unseen = holders__unseen(&census->holders);
	return 0;
}

/* The draw after those on the @nr lines from that of @draw on. */
static const struct draw *skip_lines(const struct draw *draw, size_t nr)
{
	while (nr--)
		draw += draw->on_line;
	return draw;
}

/* Divides each area into zones, and sets what each draw knows of its line and its area. */
static int census__find_zones(struct census *census, struct zones *zones)
{
	struct draw *draw = census->draws, *last = draw + census->nr;
	u64 *seen = calloc(census->nr, sizeof(*seen));
	int err = seen ? 0 : -ENOMEM;

	while (!err && draw < last) {
		struct draw *first = draw, *line = draw;
		size_t nr = 0;
		u64 margin;

		for (; draw < last && draw->area == first->area; draw++) {
			if (!nr || draw->line != seen[nr - 1]) {
				seen[nr++] = draw->line;
				line = draw;
			}
			line->on_line++;
		}
		for (line = first; line < draw; line++)
			line->is_stray = nr < MIN_SAMPLES;
		/* The German tank problem: the samples leave a gap at each end. */
		margin = nr > 1 ? (seen[nr - 1] - seen[0]) / (nr - 1) - 1 : UINT_MAX;
		err = zones__add(zones, seen[0] - min(margin, seen[0]), seen[nr - 1] + 1 + margin,
				 seen, nr);
	}
	free(seen);
	return err;
}

static void census__span_holders(struct census *census, const struct zones *zones)
{
	const struct draw *draw = census->draws;

	for (const struct zone *zone = zones->all; zone < zones->all + zones->nr; zone++) {
		for (const struct draw *end = skip_lines(draw, zone->seen); draw < end; draw++) {
			struct holder *holder = census__holder(census, draw);

			holder->spanned += holder->zone != zone ? zone->lines : 0;
			holder->zone = zone;
		}
	}
	set__for_each(holder, &census->holders)
		holder->zone = NULL;
}

/* The share of the lines of @zone that its draws can stand for, amid other data. */
static double census__fill(struct census *census, const struct zone *zone, const struct draw *draw,
			   const struct draw *end)
{
	double held = 0, reached = 0;

	for (; draw < end && (held < 1 || reached < 1); draw++) {
		struct holder *holder = census__holder(census, draw);

		held += holder->zone != zone ? holder__limit(holder, census) / holder->spanned : 0;
		holder->zone = zone;
		reached += draw->most_lines / zone->lines;
	}
	return fmin(fmin(held, reached), 1);
}

static enum evenness draws__evenness(const struct draw *first, const struct draw *end)
{
	size_t swept = 0;

	/* A sweep waits most at the start of each page, but uses all lines alike. */
	for (const struct draw *draw = first; draw < end; draw++) {
		const struct access_site *site = draw->sample->site;

		swept += access_site__sweeps(site) && (site->speed || site->nr_kept >= MIN_SAMPLES);
	}
	return swept >= MOST * (end - first) ? IS_EVEN : first->is_stray ? MAY_BE_ANYHOW :
									   MAY_BE_EVEN;
}

/*
 * Zones with few or no samples go by their size alone. Otherwise those that have a sample
 * by chance would seem denser than they are.
 */
static void census__stratify(struct census *census, const struct zones *zones)
{
	const struct draw *draw = census->draws;
	double fill = 1;

	for (const struct zone *zone = zones->all; zone < zones->all + zones->nr; zone++) {
		const struct draw *end = skip_lines(draw, zone->seen);
		struct spectrum *stratum;
		double lines;

		fill = zone->seen ? census__fill(census, zone, draw, end) : fill;
		lines = fmax(zone->lines * fill, zone->seen);
		stratum = census->strata[zone->seen ? draws__evenness(draw, end) : MAY_BE_EVEN] +
			  min(ilogb(lines / fmax(zone->seen, ZONE_MIN_SEEN) + 1), NR_DENSITIES - 1);
		stratum->lines += lines;
		for (const struct draw *first = draw; draw < end; draw += draw->on_line) {
			spectrum__count(stratum, draw->on_line);
			stratum->neighbours +=
				draw > first && (draw->line ^ draw[-1].line) < PAGE_LINES;
			census->unbounded += !object__size(draw->sample->site->key.object) &&
					     lines * LINE_BYTES > (double)zone->seen * SZ_16M;
		}
	}
}

static int census__find_mixtures(struct census *census)
{
	struct zones zones = {};
	int err = census__find_holders(census) ?: census__find_zones(census, &zones);

	if (!err) {
		census__span_holders(census, &zones);
		census__stratify(census, &zones);
	}
	free(zones.all);
	for (int evenness = 0; evenness < NR_EVENNESSES; evenness++) {
		for (int i = 0; i < NR_DENSITIES; i++) {
			const struct spectrum *stratum = &census->strata[evenness][i];

			if (!stratum->samples)
				continue;
			mixtures__add(&census->mixtures, stratum, evenness);
			census->spanned += stratum->lines;
		}
	}
	return err;
}

/*
 * Accesses with only a base may be anywhere in their arrays. Returns their share of the time,
 * and adds the lines of those arrays to @limit.
 */
static double census__add_based(struct census *census, const struct counts *counts, double *limit)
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
	mixtures__add_unplaced(&census->mixtures, census->nr * based / drawn, bytes / LINE_BYTES);
	*limit += bytes / LINE_BYTES;
	return based / (based + drawn);
}

/* There is a best estimate only if it is within a factor of two of all that is likely. */
static struct range census__hot_bytes(const struct census *census, double share, double limit)
{
	double noise = 2 * sqrt(share * (1 - share) / census->nr);
	struct range likely = rivals__lines(census->mixtures.likely, share, noise);
	struct range possible = rivals__lines(census->mixtures.possible, share, noise);
	bool is_sure = likely.high <= 3 * likely.low + PAGE_LINES;

	return (struct range){
		.low = floor(fmin(fmin(possible.low, likely.low), limit)) * LINE_BYTES,
		.best = is_sure * round(fmin(sqrt(likely.low * likely.high), limit)) * LINE_BYTES,
		.high = ceil(fmin(fmax(possible.high, likely.high), limit)) * LINE_BYTES,
	};
}

static void census__conclude(struct census *census, const struct counts *counts,
			     struct footprint *footprint)
{
	double touched = mixture__lines(&census->mixtures.best, 1), limit = 0, hot_limit, based;

	/* Each rate is estimated by itself, and a sweep with an area to itself may count twice. */
	set__for_each(holder, &census->holders)
		limit += holder__limit(holder, census);
	hot_limit = limit;
	based = census__add_based(census, counts, &hot_limit);
	footprint->doubt = census->nr < MANY_SAMPLES ? FEW_SAMPLES : NULL;
	for (int i = footprint->doubt ? HOT_90 : HOT_99; i >= 0; i--) {
		double share = hot_share__percent(i) / 100.0;

		footprint->hot[i] = census__hot_bytes(census, share, hot_limit);
		if (!footprint->hot[i].best)
			footprint->doubt = based > 1 - share ? NO_ADDRESSES :
					   census->nr < MANY_SAMPLES ? FEW_SAMPLES : UNEVEN_USE;
		touched = fmax(touched, footprint->hot[i].best / LINE_BYTES);
	}
	/* That has only the cold lines that the samples prove, and there may be far more. */
	if (2 * touched >= fmin(rivals__lines(census->mixtures.likely, 0.99, 0).high, limit))
		footprint->touched = llround(fmin(touched, limit)) * LINE_BYTES;
	footprint->spanned = llround(fmin(census->spanned, limit)) * LINE_BYTES;
}

static int draw__cmp(const void *first, const void *second)
{
	const struct draw *a = first, *b = second;

	if (a->area != b->area)
		return a->area < b->area ? -1 : 1;
	if (a->line != b->line)
		return a->line < b->line ? -1 : 1;
	return (a->sample->serial > b->sample->serial) - (a->sample->serial < b->sample->serial);
}

/* Takes one in @every of the kept samples of @counts, which a hash picks. */
static void census__draw(struct census *census, const struct counts *counts, size_t every)
{
	const struct memory_speed *speed = &census->recording->hardware.speed;

	set__for_each(part, &counts->sites) {
		const struct access_site *site = part->key;
		double most_lines = access_site__most_lines(site) / site->nr_kept;

		for (size_t i = 0; site->key.object && i < site->nr_kept; i++) {
			const struct kept_sample *sample = &site->kept[i];

			if (key__mix(key__mix(1, sample->serial), 0) % every)
				continue;
			census->draws[census->nr++] = (struct draw){
				.sample = sample,
				.area = sample->area + (isinf(most_lines) ? 0 : site->stride),
				.line = sample->drawn >> LINE_SHIFT,
				.most_lines = every * fmin(most_lines,
							   kept_sample__most_lines(sample, speed)),
			};
		}
	}
	qsort(census->draws, census->nr, sizeof(*census->draws), draw__cmp);
}

/* Goes by about @most kept samples at most. */
static int find_footprint(const struct counts *counts, size_t most,
			  const struct recording *recording, struct footprint *footprint)
{
	struct census *census;
	size_t nr = 0;
	int err;

	*footprint = (struct footprint){ .doubt = NO_ADDRESSES };
	/* Addresses in no known object may be anywhere, so nothing would bound the estimate. */
	set__for_each(part, &counts->sites)
		nr += part->key->key.object ? part->key->nr_kept : 0;
	if (nr)
		footprint->doubt = FEW_SAMPLES;
	/*
	 * A row with a small part of its sites, as one of many stacks has, may use any part of
	 * their data. To leave it unknown also keeps the work for all rows linear.
	 */
	if (nr < MIN_SAMPLES || nr > MAX_BORROWED * counts->samples)
		return 0;
	census = zalloc(sizeof(*census) + nr * sizeof(*census->draws));
	if (!census)
		return -ENOMEM;

	census->recording = recording;
	census__draw(census, counts, nr / most + 1);
	err = census__find_mixtures(census);
	if (!err && census->unbounded <= (1 - MOST) * census->nr && census->spanned < MAX_LINES)
		census__conclude(census, counts, footprint);
	set__clear(&census->holders.set);
	free(census);
	return err;
}

/* The few accesses that have an address amid many that have none are no fair sample. */
static int find_whole_footprint(const struct counts *counts, size_t most,
				const struct recording *recording, struct footprint *footprint)
{
	*footprint = (struct footprint){ .doubt = NO_ADDRESSES };
	return counts__estimate(counts).has_size ?
	       find_footprint(counts, most, recording, footprint) : 0;
}

int counts__footprint(const struct counts *counts, const struct access_sites *sites,
		      struct footprint *footprint)
{
	return find_whole_footprint(counts, SIZE_MAX, sites->recording, footprint);
}

int counts__span(const struct counts *counts, const struct access_sites *sites, u64 *bytes)
{
	struct footprint footprint;
	int err = find_footprint(counts, QUICK_SAMPLES, sites->recording, &footprint);

	*bytes = footprint.spanned;
	return err;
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
	if (!err && all.samples)
		err = find_whole_footprint(&all, QUICK_SAMPLES, sites->recording, footprint);
	set__clear(&all.sites.set);
	return err;
}
