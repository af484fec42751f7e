// SPDX-License-Identifier: GPL-2.0
/* The first lines of a report: whether the program waits for memory, and where its time goes. */
#include <inttypes.h>
#include <math.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/evsel.h"
#include "util/strbuf.h"
#include "memloc/estimate/estimate.h"
#include "memloc/read/recording.h"
#include "memloc/report/hardware_verdict.h"
#include "memloc/report/memory_system.h"
#include "memloc/report/verdict.h"

#define MIN_SAMPLES	50
/* In percent of the time. */
#define PARTLY_BOUND	10
#define BOUND		35
#define WORTH_SAYING	10
/* A smaller gain shows in no sample, and two runs of one program differ by as much. */
#define RESOLUTION	3

/**
 * struct totals - All samples of one event, by what they were spent on.
 * @source: The event.
 * @percent: The share of each cost.
 * @lost: The share that would be saved if all data were in L2.
 * @by_limit: The best estimate of that, by what the waits are bound by.
 * @sweep: The access site that loses most to bandwidth, or NULL.
 */
struct totals {
	const struct source	*source;
	double			percent[COST_MAX];
	struct range		lost;
	double			by_limit[LIMIT_MAX];
	const struct access_site *sweep;
};

static void totals__add_up(struct totals *totals, const struct access_sites *sites)
{
	const struct source *source = totals->source;

	access_sites__for_each(site, sites) {
		if (site->key.source != source || site->key.hidden)
			continue;
		for (int cost = 0; cost < COST_MAX; cost++)
			totals->percent[cost] += 100 * site->cost[cost] / source->period;
		totals->lost.low += 100 * site->lost.low / source->period;
		totals->lost.high += 100 * site->lost.high / source->period;
		totals->by_limit[site->limit] +=
			100 * (site->cost[COST_L3] + site->cost[COST_DRAM]) / source->period;
		if (site->limit == LIMIT_BANDWIDTH &&
		    (!totals->sweep || site->lost.best > totals->sweep->lost.best))
			totals->sweep = site;
	}
	totals->lost.best = cost__lost(totals->percent);
	totals->by_limit[LIMIT_CONTENTION] = totals->percent[COST_CONTENDED];
}

/* Widens the sites' own ranges by what none of them can see. */
static void totals__widen(struct totals *totals)
{
	struct range *lost = &totals->lost;
	const double *percent = totals->percent;
	double noise = RESOLUTION + 2 * sqrt(lost->best * fmax(100 - lost->best, 0) /
					     totals->source->samples);
	/* Work that needs the result of a miss starts late, and overlaps less than it could. */
	double held_up = lost->best / 100 *
			 (percent[COST_COMPUTE] + percent[COST_L1] + percent[COST_L2]);

	lost->low = fmax(floor(lost->low - noise), 0);
	/* Memory that stayed in a cache would not fault, and the kernel waits for its own. */
	lost->high += held_up + percent[COST_UNKNOWN] + percent[COST_FAULTS] + percent[COST_KERNEL];
	lost->high = fmin(round(lost->high + noise), 100);
}

static enum memory_limit totals__limit(const struct totals *totals)
{
	return round(totals->lost.best) <= PARTLY_BOUND ? LIMIT_NONE :
	       largest_of(totals->by_limit, LIMIT_LATENCY, LIMIT_MAX - 1, LIMIT_NONE);
}

/* The shares as fields, and those that show as a line of text, the largest first. */
static void totals__describe(const struct totals *totals, struct value *fields,
			     struct value *overview)
{
	struct strbuf words = STRBUF_INIT;
	double left[COST_MAX];

	memcpy(left, totals->percent, sizeof(left));
	for (int cost = 0; cost < COST_MAX; cost++) {
		bool is_unseen = (cost == COST_FAULTS || cost == COST_KERNEL) &&
				 totals->source->evsel->core.attr.exclude_kernel;
		int largest = largest_of(left, 0, COST_MAX - 1, 0);

		value__percent(fields, cost__name(cost), totals->percent[cost],
			       is_unseen ? 0 : 100);
		if (left[largest] >= 0.5)
			strbuf_addf(&words, "%s%s %.0f%%", words.len ? "  " : "",
				    cost__name(largest), left[largest]);
		left[largest] = 0;
	}
	value__text(overview, "Time", value__require(overview, words.len) ? words.buf : NULL);
	strbuf_release(&words);
}

static void judge_time(const struct totals *totals, struct strbuf *words)
{
	const struct source *source = totals->source;
	const double *percent = totals->percent;
	double lost = round(totals->lost.best), seconds = (double)source->period / NSEC_PER_SEC;
	double kernel = percent[COST_KERNEL] + percent[COST_FAULTS];
	const char *title = lost >= BOUND ? "Memory-bound" :
			    lost > PARTLY_BOUND ? "Partly memory-bound" :
			    kernel >= 50 ? "Mostly in the kernel" :
			    totals->lost.high - kernel >= BOUND ? "Unclear" : "Not memory-bound";
	enum memory_limit limit = totals__limit(totals);

	strbuf_addf(words, "%s: about %.0f%% (%.0f to %.0f) of %.*f s of CPU time is spent waiting for memory%s%s.",
		    title, lost, totals->lost.low, totals->lost.high, seconds__decimals(seconds),
		    seconds, limit ? ", on " : "", limit ? memory_limit__name(limit) : "");
	if (percent[COST_UNKNOWN] >= WORTH_SAYING)
		strbuf_addf(words, " Another %.0f%% may be, but has no address or too few samples.",
			    percent[COST_UNKNOWN]);
	if (percent[COST_FAULTS] >= WORTH_SAYING)
		strbuf_addf(words, " Page faults take %.0f%%.", percent[COST_FAULTS]);
	if (percent[COST_KERNEL] >= WORTH_SAYING)
		strbuf_addf(words, " The kernel's own %.0f%% is not estimated.",
			    percent[COST_KERNEL]);
	if (source->evsel->core.attr.exclude_kernel)
		strbuf_addstr(words, " Page faults and other kernel time were not sampled.");
	if (!source->sees_stores)
		strbuf_addstr(words, " Stores were not sampled.");
}

/* Returns whether there is a figure for the time that is lost. */
static bool judge(const struct totals *totals, const struct recording *recording,
		  struct strbuf *words)
{
	const struct source *source = totals->source;
	const struct run_fact *run = &recording->run;

	if (source->samples < MIN_SAMPLES && run->user_only && 2 * run->system > run->cpu &&
	    run->system <= run->cpu && run->system > MIN_SAMPLES * run->period) {
		strbuf_addf(words, "Mostly in the kernel: %.0f%% of the CPU time is spent there, and was not sampled. Record as root, and without -U.",
			    100.0 * run->system / run->cpu);
	} else if (source->samples < MIN_SAMPLES) {
		strbuf_addf(words, "Unknown: it takes %d samples to tell, and there are %" PRIu64 ". Record for longer, or more often with -F.",
			    MIN_SAMPLES, source->samples);
	} else if (!caches__of(&recording->caches, 0, LEVEL_L2).size) {
		strbuf_addstr(words, "Unknown: the recording does not say how large the caches are. Give --caches.");
	} else {
		judge_time(totals, words);
		return true;
	}
	return false;
}

void report__add_verdict(struct report *report, const struct access_sites *sites)
{
	const struct source *main = sites ? sites->recording->main_source : NULL;
	struct totals totals = { .source = main && source__can_judge(main) ? main : NULL };
	bool timed = totals.source && source__measures_time(totals.source), known = false;
	struct value *summary = report->summary, *range, *time;
	struct strbuf words = STRBUF_INIT;

	if (timed) {
		totals__add_up(&totals, sites);
		totals__widen(&totals);
		known = judge(&totals, sites->recording, &words);
	}
	if (totals.source) {
		hardware_verdict__say(sites->recording, &words);
		value__text(report->overview, "Verdict", words.buf);
	}
	value__text(summary, "verdict", totals.source ? words.buf : NULL);
	strbuf_release(&words);
	value__percent(summary, "memory_bound_percent", totals.lost.best, known * 100);
	range = value__list(summary, "memory_bound_range");
	value__percent(range, NULL, totals.lost.low, 100);
	value__percent(range, NULL, totals.lost.high, 100);
	value__known_if(range, known);
	value__text(summary, "limit", known ? memory_limit__name(totals__limit(&totals)) : NULL);

	time = value__record(summary, "time");
	value__known_if(time, timed);
	if (timed)
		totals__describe(&totals, time, known ? report->overview : NULL);
	report__add_served(report, totals.source ? sites->recording : NULL);
	if (sites)
		report__add_memory_system(report, sites->recording,
					  totals__limit(&totals) == LIMIT_BANDWIDTH ?
					  totals.sweep : NULL, known);
}
