// SPDX-License-Identifier: GPL-2.0
/*
 * Warns when the recorder cannot keep up. A round handles the samples that arrived
 * during the one before, so with no sleep between them, the ratio of their lengths is
 * the recorder's utilization.
 */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/time-utils.h"
#include "memloc/record/listener.h"

/* One slow round may have decoded a binary. It takes several, and many samples, to warn. */
#define SLOW_NS		(20 * NSEC_PER_MSEC)
#define SLOW_ROUNDS	3
#define HARMFUL_NS	(100 * NSEC_PER_MSEC)
#define MANY_SAMPLES	5000

#define FULL_LOAD	0.9
#define ADVISED_LOAD	0.5

/**
 * struct slow_run - Slow rounds in a row. The sums leave out the first of them.
 * @rounds: How many there are.
 * @handling: How long they took.
 * @arriving: How long the round before each took, in which its samples came.
 * @samples: How many samples they handled.
 * @lost: How many records they heard to be lost.
 */
struct slow_run {
	unsigned int	rounds;
	u64		handling, arriving;
	u64		samples, lost;
};

/**
 * struct overload - Measures the rounds.
 * @start: When the present round began, by rdclock().
 * @previous: How long the one before took.
 * @samples: How many samples the present round has handled.
 * @lost: How many records it has heard to be lost.
 * @run: The slow rounds that led up to it.
 * @said: The user has been told.
 */
struct overload {
	u64		start, previous;
	u64		samples, lost;
	struct slow_run	run;
	bool		said;
};

static u64 two_digits(u64 number)
{
	return number < 100 ? number ?: 1 : 10 * two_digits(number / 10);
}

static void advise(const struct perf_event_attr *attr, double load)
{
	double excess = load / ADVISED_LOAD;
	u64 value = attr->freq ? attr->sample_freq / excess : attr->sample_period * excess;

	pr_warning("The recorder cannot keep up, so samples are lost or get no address. Use %s %llu, or record fewer CPUs.\n",
		   attr->freq ? "-F" : "-c", (unsigned long long)two_digits(value));
}

static void overload__judge_round(struct overload *overload, struct recorder *recorder)
{
	u64 now = rdclock(), length = now - overload->start;
	struct slow_run *run = &overload->run;

	if (length < SLOW_NS || !overload->samples) {
		*run = (struct slow_run){};
	} else if (run->rounds++) {
		run->handling += length;
		run->arriving += overload->previous;
		run->samples += overload->samples;
		run->lost += overload->lost;
	}

	/* Once records are lost, rounds take seconds, and there is no need to wait for more. */
	if (!overload->said && (run->lost || run->rounds >= SLOW_ROUNDS) && length >= HARMFUL_NS &&
	    overload->samples >= MANY_SAMPLES) {
		double load = (double)run->handling / run->arriving *
			      (run->samples + run->lost) / run->samples;

		overload->said = load >= FULL_LOAD;
		if (overload->said)
			advise(&evlist__first(recorder->evlist)->core.attr, load);
	}

	overload->start = now;
	overload->previous = length;
	overload->samples = 0;
	overload->lost = 0;
}

static int overload__begin_round(void *state, struct recorder *recorder,
				 u64 horizon __maybe_unused)
{
	overload__judge_round(state, recorder);
	return 0;
}

static int overload__end_round(void *state, struct recorder *recorder, bool last)
{
	if (last)
		overload__judge_round(state, recorder);
	return 0;
}

static int overload__record(void *state, struct recorder *recorder __maybe_unused,
			    const union perf_event *event, u64 time __maybe_unused)
{
	struct overload *overload = state;

	if (event->header.type == PERF_RECORD_LOST)
		overload->lost += event->lost.lost;
	return 0;
}

static int overload__sample(void *state, struct recorder *recorder __maybe_unused,
			    const struct perf_sample *sample __maybe_unused)
{
	struct overload *overload = state;

	overload->samples++;
	return 0;
}

const struct listener overload_listener = {
	.size = sizeof(struct overload),
	.begin_round = overload__begin_round,
	.record = overload__record,
	.sample = overload__sample,
	.end_round = overload__end_round,
};
