// SPDX-License-Identifier: GPL-2.0
/*
 * A round handles the samples that came during the one before. So where there is no
 * time left to sleep, the ratio of the two lengths is the recorder's load.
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
#include "memloc/record/overload.h"

/* One slow round may have had other work. So may the last, unless it had many samples. */
#define SLOW_NS		(20 * NSEC_PER_MSEC)
#define SLOW_ROUNDS	3
#define HARMFUL_NS	(100 * NSEC_PER_MSEC)
#define MANY_SAMPLES	5000

#define FULL_LOAD	0.9
#define ADVISED_LOAD	0.5

/**
 * struct overload - Measures the rounds.
 * @listener: Its place in the recording.
 * @start: When the present round began, by rdclock().
 * @previous: How long the one before took.
 * @samples: How many samples the present round has handled.
 * @lost: How many records it has heard to be lost.
 * @slow_rounds: How many rounds in a row were slow and did not catch up.
 * @said: The user has been told.
 */
struct overload {
	struct listener	listener;
	u64		start, previous;
	u64		samples, lost;
	unsigned int	slow_rounds;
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

static int overload__begin_round(struct listener *listener, struct recorder *recorder,
				 u64 horizon __maybe_unused)
{
	struct overload *overload = container_of(listener, struct overload, listener);
	u64 now = rdclock(), length = now - overload->start;
	double load = 0;

	if (length >= SLOW_NS && overload->samples)
		load = (double)length / overload->previous *
		       (overload->samples + overload->lost) / overload->samples;
	overload->slow_rounds = load >= FULL_LOAD ? overload->slow_rounds + 1 : 0;

	if (!overload->said && overload->slow_rounds >= SLOW_ROUNDS && length >= HARMFUL_NS &&
	    overload->samples >= MANY_SAMPLES) {
		advise(&evlist__first(recorder->evlist)->core.attr, load);
		overload->said = true;
	}

	overload->start = now;
	overload->previous = length;
	overload->samples = 0;
	overload->lost = 0;
	return 0;
}

static int overload__record(struct listener *listener, struct recorder *recorder __maybe_unused,
			    const union perf_event *event, u64 time __maybe_unused)
{
	if (event->header.type == PERF_RECORD_LOST)
		container_of(listener, struct overload, listener)->lost += event->lost.lost;
	return 0;
}

static int overload__sample(struct listener *listener, struct recorder *recorder __maybe_unused,
			    const struct perf_sample *sample __maybe_unused)
{
	container_of(listener, struct overload, listener)->samples++;
	return 0;
}

static void overload__delete(struct listener *listener)
{
	free(container_of(listener, struct overload, listener));
}

struct listener *overload__new(void)
{
	struct overload *overload = calloc(1, sizeof(*overload));

	if (!overload)
		return NULL;
	overload->listener = (struct listener){
		.begin_round = overload__begin_round,
		.record = overload__record,
		.sample = overload__sample,
		.delete = overload__delete,
	};
	return &overload->listener;
}
