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
#define MIN_WASTE	32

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

/* Returns whether there were enough moves. @step gets the largest that divides them all. */
static bool access_site__find_speed(struct access_site *site, u64 *step)
{
	struct moves moves = { .span = site->highest - site->lowest + LINE_BYTES };
	size_t every = site->nr_kept / MAX_MOVES + 1;
	u64 ticks = 0;

	for (size_t i = 1; i < site->nr_kept; i += every) {
		const struct kept_sample *sample = &site->kept[i], *before = sample - 1;
		s64 bytes = sample->position - before->position;

		if (sample->thread != before->thread)
			continue;
		moves__add(&moves, bytes, sample->tick - before->tick);
		*step = common_step(bytes < 0 ? -(u64)bytes : (u64)bytes, *step);
	}
	for (int i = 0; i < moves.nr; i++)
		ticks += moves.move[i].ticks;
	site->speed = moves__speed(&moves);
	site->presence = ticks ? (double)moves.nr / ticks : 1;
	return moves.nr >= MIN_MOVES;
}

void access_site__find_pattern(struct access_site *site)
{
	const struct loop *loop = &site->loop;
	u64 span = site->highest - site->lowest, step = 0;
	bool skips, timed;

	if (site->nr_kept < MIN_SAMPLES) {
		if (loop->wanders && (loop->chases || site->nr_kept == 1 || span >= LINE_BYTES))
			site->pattern = PATTERN_RANDOM;
		return;
	}
	if (access_site__is_fixed(site)) {
		site->pattern = PATTERN_FIXED;
		return;
	}

	timed = access_site__find_speed(site, &step);
	if (!site->speed && !(loop->sweeps && span <= QUICK_SWEEP)) {
		if (loop->sweeps ? timed : loop->head || span > QUICKEST_SWEEP)
			site->pattern = PATTERN_RANDOM;
		return;
	}

	if (loop->stride) {
		site->stride = loop->stride;
		skips = loop->stride >= MIN_WASTE && 2 * loop->used < loop->stride;
	} else {
		/* A step of one line may only mean that its first access is the one that waits. */
		skips = step > LINE_BYTES && 2 * loop->width < LINE_BYTES;
		site->stride = skips ? step : 0;
	}
	site->pattern = skips ? PATTERN_STRIDED : PATTERN_SEQUENTIAL;
}
