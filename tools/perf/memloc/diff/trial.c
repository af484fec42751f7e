// SPDX-License-Identifier: GPL-2.0
/*
 * In a turn each command runs once, and is paired with the baseline's run of that turn.
 * Every other turn goes backwards (ABBA), so that neither a drift of the machine's speed
 * nor coming second favours any. sequential.c says why it may stop early.
 */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "memloc/diff/trial.h"

/* A command whose runs have taken this long gets its last look. */
#define MAX_SPENT_NS	(60.0 * NSEC_PER_SEC)
/* Until they have taken this long, a gain is measured well enough to be ranked among others. */
#define REFINE_NS	(5.0 * NSEC_PER_SEC)
#define MAX_COUNT	100000
/* An interval that reaches this many times the estimate, and has 0 in it, says nothing. */
#define TOO_WIDE	10

int trial__check_count(unsigned int count)
{
	if (count != 1 && count <= MAX_COUNT)
		return 0;
	pr_err("-r takes a number of runs from 2 to %d. One run cannot show the noise.\n",
	       MAX_COUNT);
	return -EINVAL;
}

static struct words rough_time(double nanoseconds)
{
	double seconds = ceil(nanoseconds / NSEC_PER_SEC);
	struct words words;

	if (seconds < 100)
		snprintf(words.text, sizeof(words.text), "%.0f s", seconds);
	else
		snprintf(words.text, sizeof(words.text), "%.0f min", seconds / 60);
	return words;
}

void trial__announce(const struct trial *trial, double wall)
{
	size_t nr_commands = trial->nr_contenders;
	double most = fmax(FIRST_LOOK, fmin(LAST_LOOK, 2 * ceil(MAX_SPENT_NS / wall / 2)));
	double count = trial->count ?: FIRST_LOOK, turn = nr_commands * wall;

	if (trial->count || most == FIRST_LOOK)
		pr_info("Running %zu commands %.0f times each. That takes about %s.\n", nr_commands,
			count, rough_time(count * turn).text);
	else
		pr_info("Running %zu commands %.0f to %.0f times each, until the result is clear. That takes about %s to %s.\n",
			nr_commands, count, most, rough_time(count * turn).text,
			rough_time(most * turn).text);
}

static __printf(1, 2) void show_progress(const char *format, ...)
{
	va_list args;

	if (!isatty(STDERR_FILENO))
		return;
	va_start(args, format);
	fputs("\r\033[K", stderr);
	vfprintf(stderr, format, args);
	va_end(args);
}

static int trial__run_once(const struct trial *trial, struct contender *contender)
{
	int err = runner__run(trial->runner, &contender->command, &contender->last);

	show_progress("%s", "");
	if (err || !contender->last.status)
		return err;
	if (trial->question != ASK_GAIN || contender == trial->contenders[0])
		return runner__blame(trial->runner, contender->name, &contender->last);
	contender->stopped_by = "failure";
	return 0;
}

int trial__warm_up(const struct trial *trial, struct contender *contender)
{
	show_progress("Warming up");
	return trial__run_once(trial, contender);
}

bool contender__waits_differently(const struct contender *contender)
{
	const struct interval *cpu = &contender->result[MEASURE_CPU];
	const struct interval *wall = &contender->result[MEASURE_WALL];

	return (wall->low > 0 && wall->low > cpu->high) ||
	       (wall->high < 0 && wall->high < cpu->low);
}

bool contender__exceeds(const struct contender *contender, double limit)
{
	return contender->result[MEASURE_CPU].low > limit ||
	       (contender->result[MEASURE_WALL].low > limit &&
		contender__waits_differently(contender));
}

static bool trial__is_answered(const struct trial *trial, const struct contender *contender)
{
	const struct interval *cpu = &contender->result[MEASURE_CPU];
	const struct interval *wall = &contender->result[MEASURE_WALL];

	if (trial->question == ASK_LIMIT)
		return contender__exceeds(contender, trial->limit) ||
		       (cpu->high < trial->limit && wall->change < trial->limit);
	if (trial->question == ASK_GAIN && cpu->high < 0 && contender->spent < REFINE_NS)
		return cpu->high - cpu->change < fmax(NEGLIGIBLE, -cpu->change / 4);
	if (interval__excludes(cpu, 0) || contender__waits_differently(contender))
		return true;
	if (trial->question == ASK_GAIN)
		return cpu->low > (cpu->change > -NEGLIGIBLE / 2 ? -FUTILE : -NEGLIGIBLE);
	return cpu->low > -NEGLIGIBLE && cpu->high < NEGLIGIBLE;
}

static void trial__look(const struct trial *trial, struct contender *contender, bool is_last)
{
	/* The commands share the chance of a false alarm, as the looks do. */
	double alpha = FALSE_ALARMS / (trial->nr_contenders - 1) / (trial->count ? 1 : NR_LOOKS);

	for (int measure = 0; measure < NR_MEASURES; measure++)
		contender->result[measure] = paired__interval(&contender->pairs[measure], alpha);
	if (trial->count)
		contender->stopped_by = "count";
	else if (trial__is_answered(trial, contender))
		contender->stopped_by = "interval";
	else if (is_last)
		contender->stopped_by = "limit";
	pr_info("  after %3u runs: CPU time %s%s%s\n", contender->runs,
		interval_words(&contender->result[MEASURE_CPU]).text,
		trial->question == ASK_GAIN ? " with " : "",
		trial->question == ASK_GAIN ? contender->name : "");
}

static void trial__count(const struct trial *trial, struct contender *contender)
{
	const struct contender *base = trial->contenders[0];
	unsigned int runs = ++contender->runs;
	bool is_last;

	for (int measure = 0; measure < NR_MEASURES; measure++) {
		bool is_time = measure != MEASURE_PEAK;

		paired__add(&contender->pairs[measure],
			    base->last.of[measure] / (is_time && base->work ? base->work : 1),
			    contender->last.of[measure] /
			    (is_time && contender->work ? contender->work : 1));
	}
	/* The mean of both, so that when it ends says nothing of which is faster. */
	contender->spent += (base->last.of[MEASURE_WALL] + contender->last.of[MEASURE_WALL]) / 2;
	is_last = runs == LAST_LOOK ||
		  (runs >= FIRST_LOOK && runs % 2 == 0 && contender->spent >= MAX_SPENT_NS);
	if (trial->count ? runs == trial->count : is_last || is_look(runs))
		trial__look(trial, contender, is_last);
}

int trial__run(const struct trial *trial)
{
	size_t nr = trial->nr_contenders, left = nr - 1;

	for (unsigned int turn = 0; left; turn++) {
		for (size_t i = 0; i < nr; i++) {
			struct contender *contender = trial->contenders[turn % 2 ? nr - 1 - i : i];
			int err;

			if (contender->stopped_by)
				continue;
			show_progress("Turn %u, command %zu of %zu", turn + 1, i + 1, nr);
			err = trial__run_once(trial, contender);
			if (err)
				return err;
		}
		left = 0;
		for (size_t i = 1; i < nr; i++) {
			if (!trial->contenders[i]->stopped_by)
				trial__count(trial, trial->contenders[i]);
			left += !trial->contenders[i]->stopped_by;
		}
	}
	return 0;
}

double contender__old(struct contender *contender, enum measure measure)
{
	return paired__old(&contender->pairs[measure]);
}

double contender__new(struct contender *contender, enum measure measure)
{
	return contender__old(contender, measure) * (1 + contender->result[measure].change);
}

void contender__describe(struct contender *contender, struct value *out)
{
	static const struct {
		const char *old, *new, *change, *interval, *significant;
	} keys[NR_MEASURES] = {
		{ "old_seconds", "new_seconds", "change_percent", "interval", "significant" },
		{ "old_wall_seconds", "new_wall_seconds", "wall_change_percent", "wall_interval",
		  "wall_significant" },
		{ "old_peak_bytes", "new_peak_bytes", "peak_change_percent", "peak_interval",
		  "peak_significant" },
	};

	for (int measure = 0; measure < NR_MEASURES; measure++) {
		const struct interval *result = &contender->result[measure];
		double old = contender__old(contender, measure);
		double new = contender__new(contender, measure);
		struct value *interval;

		if (measure == MEASURE_PEAK) {
			value__bytes(out, keys[measure].old, old);
			value__bytes(out, keys[measure].new, new);
		} else {
			value__seconds(out, keys[measure].old, old);
			value__seconds(out, keys[measure].new, new);
		}
		if (measure == MEASURE_CPU)
			value__seconds(out, "change_seconds", new - old);
		value__percent(out, keys[measure].change, result->change, 1);
		interval = value__list(out, keys[measure].interval);
		value__percent(interval, NULL, result->low, 1);
		value__percent(interval, NULL, result->high, 1);
		value__flag(out, keys[measure].significant, interval__excludes(result, 0));
	}
	value__count(out, "runs", contender->runs);
	value__text(out, "stopped_by", contender->stopped_by);
}

struct words interval_words(const struct interval *interval)
{
	struct words words;

	if (1 + interval->high > TOO_WIDE * (1 + interval->change) &&
	    !interval__excludes(interval, 0))
		snprintf(words.text, sizeof(words.text), "%+.1f%% (too few runs to tell)",
			 100 * interval->change);
	else
		snprintf(words.text, sizeof(words.text), "%+.1f%% (%+.1f to %+.1f)",
			 100 * interval->change, 100 * interval->low, 100 * interval->high);
	return words;
}
