/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TRIAL_H
#define __PERF_MEMLOC_TRIAL_H

/* Times commands against a baseline, with no recorder. */

#include "memloc/diff/runner.h"
#include "memloc/diff/sequential.h"
#include "memloc/findings/words.h"
#include "memloc/views/value.h"

/* A change that is smaller than this either way is not worth more runs. */
#define NEGLIGIBLE	0.02
/* A remedy that shows no gain is given up once it cannot have one of this size. */
#define FUTILE		0.05

/* What a trial is to find out. It stops once it has. */
enum question {
	ASK_ANY_CHANGE,
	ASK_GAIN,	/* whether there is one worth having; a command that fails is dropped */
	ASK_LIMIT,	/* whether it is slower by more than the limit */
};

/**
 * struct contender - A command in a trial.
 * @name: What messages call it.
 * @command: What to run.
 * @work: The units of work that it does, or 0 for one.
 * @last: Its latest run.
 * @spent: The wall time of its runs so far.
 * @runs: How many of them count.
 * @stopped_by: Why it runs no more: "interval", "count", "limit" or "failure". NULL until then.
 * @pairs: Each measure of each run, with the baseline's of the same turn.
 * @result: The change in each, as of the last look.
 */
struct contender {
	const char		*name;
	struct command		command;
	double			work;
	struct usage		last;
	double			spent;
	unsigned int		runs;
	const char		*stopped_by;
	struct paired		pairs[NR_MEASURES];
	struct interval		result[NR_MEASURES];
};

/**
 * struct trial - Commands that run in turns.
 * @runner: What runs them.
 * @question: What decides.
 * @limit: For ASK_LIMIT, the limit as a part of the baseline's time.
 * @count: How often each runs, or 0 for as often as it takes.
 * @contenders: The baseline, and then the others.
 * @nr_contenders: How many there are in all.
 */
struct trial {
	struct runner		*runner;
	enum question		question;
	double			limit;
	unsigned int		count;
	struct contender	**contenders;
	size_t			nr_contenders;
};

/* For what -r was given. It prints what is wrong. */
int trial__check_count(unsigned int count);

/* Says how long it will take, if each run takes about @wall nanoseconds. */
void trial__announce(const struct trial *trial, double wall);

/* These print their errors. The first is for one run that does not count. */
int trial__warm_up(const struct trial *trial, struct contender *contender);
int trial__run(const struct trial *trial);

/* Whether the wall time has changed in a way that the CPU time does not explain. */
bool contender__waits_differently(const struct contender *contender);
bool contender__exceeds(const struct contender *contender, double limit);

/* The mean of a measure for one unit of work: the baseline's beside @contender, or its own. */
double contender__old(struct contender *contender, enum measure measure);
double contender__new(struct contender *contender, enum measure measure);
/* Adds each measure's means, change and interval to @out. */
void contender__describe(struct contender *contender, struct value *out);

/* Such as "-4.2% (-5.0 to -3.1)". */
struct words interval_words(const struct interval *interval);

#endif /* __PERF_MEMLOC_TRIAL_H */
