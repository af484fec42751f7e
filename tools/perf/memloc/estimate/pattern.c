// SPDX-License-Identifier: GPL-2.0
/*
 * Tells in which order an instruction goes through its data.
 *
 * A sweep shows in the samples as a steady speed. One that goes through all its
 * data many times between two samples looks random there, and only the code tells.
 * The code alone is not enough either: a loop that compares short strings is a
 * sweep, but it waits for their first bytes, which may lie anywhere.
 */
#include <math.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/estimate/pattern.h"
#include "memloc/estimate/wait.h"

#define MIN_SAMPLES	8
#define MIN_MOVES	12
#define MAX_TICKS	64
#define GUESSES		16
/* With this share of the moves near one speed, that is no chance: a fifth would be. */
#define AGREEMENT	0.55
/* A sweep over more than this is too slow to hide its speed. */
#define QUICK_SWEEP	SZ_32M
/* Random access over less than this is only claimed if the code agrees. */
#define QUICKEST_SWEEP	SZ_4M
/* With this many bytes still to go, a loop gives the prefetcher time to start. */
#define LONG_RUN	512
#define MIN_WASTE	32
/* A loop that has fewer of the samples takes turns with other code, which sets its pace. */
#define MIN_PRESENCE	0.25
/* So many instructions of a loop are compared with each other. */
#define MAX_SIBLINGS	64

void moves__add(struct moves *moves, s64 bytes, u32 ticks)
{
	if (moves->nr < MAX_MOVES && ticks <= MAX_TICKS)
		moves->move[moves->nr++] = (struct move){
			.bytes = bytes - floor(bytes / moves->span) * moves->span,
			.ticks = ticks,
		};
}

/* How many moves agree with @speed. @mean gets their own. */
static int moves__agree(const struct moves *moves, double speed, double *mean)
{
	double bytes = 0, ticks = 0;
	int nr = 0;

	for (const struct move *move = moves->move; move < moves->move + moves->nr; move++) {
		double expected = speed * move->ticks, off = move->bytes - expected;

		off -= floor(off / moves->span + 0.5) * moves->span;
		if (fabs(off) >= min(moves->span / 10, fabs(expected) / 2))
			continue;
		bytes += expected + off;
		ticks += move->ticks;
		nr++;
	}
	*mean = nr ? bytes / ticks : 0;
	return nr;
}

double moves__speed(const struct moves *moves)
{
	double speed = 0, mean;
	int most = 0;

	if (moves->nr < MIN_MOVES)
		return 0;
	for (int i = 0; i < 2 * GUESSES; i++) {
		const struct move *move = &moves->move[i / 2 * moves->nr / GUESSES];
		/* Each move may have gone forward or backward. */
		double guess = (move->bytes - i % 2 * moves->span) / move->ticks;
		/* Speeds that differ by a whole span in each tick look the same. */
		int nr = fabs(guess) <= moves->span / 2 ? moves__agree(moves, guess, &mean) : 0;

		if (nr > most) {
			most = nr;
			speed = fabs(mean);
		}
	}
	return most >= AGREEMENT * moves->nr ? speed : 0;
}

static u64 common_step(u64 a, u64 b)
{
	return b ? common_step(b, a % b) : a;
}

/* Whether the access site mostly comes back to a line that it had in its last few samples. */
static bool access_site__is_fixed(const struct access_site *site)
{
	size_t returns = 0;

	for (size_t i = 1; i < site->nr_kept; i++) {
		size_t back = 1;

		while (back < min_t(size_t, i, 8) &&
		       (site->kept[i].position ^ site->kept[i - back].position) >> LINE_SHIFT)
			back++;
		returns += !((site->kept[i].position ^ site->kept[i - back].position) >>
			     LINE_SHIFT);
	}
	return 2 * returns > site->nr_kept;
}

/* The step that the registers gave in most samples, by Boyer and Moore's majority vote, or 0. */
static s64 access_site__step(const struct access_site *site)
{
	size_t votes = 0;
	s64 step = 0;

	for (size_t i = 0; i < site->nr_kept; i++) {
		step = votes ? step : site->kept[i].step;
		votes += step == site->kept[i].step ? 1 : -1;
	}
	votes = 0;
	for (size_t i = 0; i < site->nr_kept; i++)
		votes += step == site->kept[i].step;
	return 2 * votes > site->nr_kept ? step : 0;
}

static enum run_length access_site__runs(const struct access_site *site)
{
	double votes[RUNS_LONG + 1] = {};

	for (size_t i = 0; site->step && i < site->nr_kept; i++) {
		int left = site->kept[i].iterations;

		votes[!left						  ? RUNS_UNKNOWN :
		      left == TIMER_NO_COUNTER				  ? RUNS_OPEN :
		      left > 3 && ldexp(site->step, left - 2) >= LONG_RUN ? RUNS_LONG :
									    RUNS_SHORT]++;
	}
	return largest_of(votes, RUNS_UNKNOWN, RUNS_LONG, RUNS_UNKNOWN);
}

static bool same_data(const struct access_site *a, const struct access_site *b)
{
	return a->key.object == b->key.object && a->key.alloc == b->key.alloc &&
	       a->key.variable == b->key.variable;
}

/* A few stray addresses would spoil a common divisor, so most of them decide. */
static bool mostly_divides(const struct access_site *site, u64 divisor)
{
	size_t nr = 0;

	for (size_t i = 1; i < site->nr_kept; i++)
		nr += !(magnitude(site->kept[i].position - site->kept[i - 1].position) % divisor);
	return nr > 0.8 * site->nr_kept;
}

/*
 * @others are the sites of the loop on the same data. Where the code cannot be read, those
 * with the same step may be copies in an unrolled loop, as far as their addresses allow.
 */
static void find_stride(struct access_site *site, struct access_site **others, size_t nr)
{
	u64 step = site->step, copies = 0, divisor = step;

	if (site->loop.head && (step || site->loop.stride)) {
		site->stride = step ? DIV_ROUND_UP(step, (site->loop.copies ?: 1)) :
				      site->loop.stride;
		site->stride_is_sure = true;
		return;
	}
	for (struct access_site **other = others; other < others + nr; other++) {
		if ((*other)->step != step)
			continue;
		copies++;
		for (size_t i = 0; i < min_t(size_t, (*other)->nr_kept, MAX_MOVES); i++)
			divisor = common_step(magnitude((*other)->kept[i].position -
							site->kept->position), divisor);
	}
	while (!step && divisor && divisor < LINE_BYTES / 2 && mostly_divides(site, 2 * divisor))
		divisor *= 2;
	site->stride = max(step / copies, divisor) ?: 1;
	/* A gap of one line may only mean that its first access is the one that waits. */
	site->stride_is_sure = step || site->stride > LINE_BYTES;
}

/* Returns whether there were enough moves. */
static bool access_site__find_speed(struct access_site *site)
{
	double span = site->highest - site->lowest + LINE_BYTES;
	/* A walk down columns goes round too fast to follow, but not so its column. */
	bool by_column = site->stride >= SZ_4K && site->loop.width && site->step;
	struct moves moves = { .span = by_column ? site->stride : span };
	struct moves iterations = { .span = SZ_4G };
	size_t every = site->nr_kept / MAX_MOVES + 1;
	u64 ticks = 0, nr = 0;

	for (size_t i = 1; i < site->nr_kept; i++) {
		const struct kept_sample *sample = &site->kept[i], *before = sample - 1;
		u32 passed = sample->tick - before->tick;

		if (sample->thread != before->thread || passed > MAX_TICKS)
			continue;
		ticks += passed;
		if (nr++ % every)
			continue;
		moves__add(&moves, sample->position - before->position, passed);
		if (sample->progress && before->progress)
			moves__add(&iterations, sample->progress - before->progress, passed);
	}
	site->speed = moves__speed(&moves) * (by_column ? span / site->loop.width : 1);
	site->presence = ticks ? (double)nr / ticks : 1;
	site->pace = moves__speed(&iterations) * site->loop.index_copies;
	return moves.nr >= MIN_MOVES;
}

/*
 * A walk that skips advances faster than all its lines could arrive. Or else it lands amid
 * lines, and waits the less often the later in a line it lands, as it may have been there.
 * A short search that shows no pile at either end of a line is taken to skip too.
 */
static bool access_site__skips(const struct access_site *site, const struct memory_speed *speed)
{
	const struct counts *counts = &site->row.counts;
	u64 edge = site->step ?: site->stride;
	double early = 0, late = 0;

	if (site->runs == RUNS_LONG || site->stride >= LINE_BYTES || site->level < COST_L3 ||
	    site->level > COST_DRAM)
		return false;
	/* Unmeasured, this machine may be much faster than a typical one. */
	if (speed->bandwidth[LEVEL_DRAM] && site->speed / counts__mean_period(counts) >
					    1.5 * level__bandwidth(speed, site->level))
		return true;
	for (size_t i = 0; edge <= LINE_BYTES / 4 && i < site->nr_kept; i++) {
		u64 offset = site->kept[i].position % LINE_BYTES;

		if (offset >= edge && offset < LINE_BYTES - edge)
			*(offset < LINE_BYTES / 2 ? &early : &late) += 1;
	}
	return early + late > site->nr_kept / 2 &&
	       (early - late > 3.5 * sqrt(early + late) ||
		(site->runs == RUNS_SHORT && site->loop.tests_data));
}

static enum pattern access_site__pattern(const struct access_site *site, bool timed,
					 const struct memory_speed *speed)
{
	const struct loop *loop = &site->loop;
	u64 span = site->highest - site->lowest, used = loop->used ?: loop->width;
	bool steps = site->step || loop->sweeps;

	if (site->nr_kept >= MIN_SAMPLES && access_site__is_fixed(site))
		return PATTERN_FIXED;
	if (site->speed && access_site__skips(site, speed))
		return PATTERN_SKIPPING;
	if (!site->speed && (site->runs == RUNS_SHORT || site->runs == RUNS_OPEN))
		return PATTERN_RANDOM;
	if (site->speed || site->runs == RUNS_LONG ||
	    (steps && (span <= QUICK_SWEEP || site->stride > LINE_BYTES)))
		return site->stride_is_sure &&
				       site->stride >= (used ? MIN_WASTE : LINE_BYTES + 1) &&
				       2 * used < site->stride ?
			       PATTERN_STRIDED :
			       PATTERN_SEQUENTIAL;
	if (steps)
		return timed ? PATTERN_RANDOM : PATTERN_SEQUENTIAL;
	if (site->nr_kept >= MIN_SAMPLES)
		return loop->head || span > QUICKEST_SWEEP ? PATTERN_RANDOM : PATTERN_UNKNOWN;
	return loop->wanders && (loop->chases || site->nr_kept == 1 || span >= LINE_BYTES) ?
	       PATTERN_RANDOM : PATTERN_UNKNOWN;
}

/* The sites are those of one loop on one piece of data. */
static void find_patterns(struct access_site **sites, size_t nr, const struct memory_speed *speed)
{
	bool timed[MAX_SIBLINGS];
	double presence = 0;

	for (size_t i = 0; i < nr; i++) {
		s64 step = access_site__step(sites[i]);

		sites[i]->step = magnitude(step);
		sites[i]->descends = step < 0;
		sites[i]->runs = access_site__runs(sites[i]);
	}
	for (size_t i = 0; i < nr; i++) {
		find_stride(sites[i], sites, nr);
		timed[i] = access_site__find_speed(sites[i]);
		presence += sites[i]->pace ? sites[i]->presence : 0;
	}
	for (size_t i = 0; i < nr; i++) {
		struct access_site *site = sites[i];

		if (presence < MIN_PRESENCE)
			site->pace = 0;
		/* An instruction with few samples goes as fast as the others with its stride. */
		for (size_t j = 0; !site->speed && site->stride_is_sure && j < nr; j++)
			site->speed = sites[j]->stride == site->stride ? sites[j]->speed : 0;
		site->pattern = access_site__pattern(site, timed[i], speed);
	}
}

void loop__find_patterns(struct access_site **sites, size_t nr, const struct memory_speed *speed)
{
	for (size_t first = 0, end = 0; first < nr; first = end) {
		while (end < nr && end - first < MAX_SIBLINGS &&
		       same_data(sites[first], sites[end]))
			end++;
		find_patterns(sites + first, end - first, speed);
	}
}
