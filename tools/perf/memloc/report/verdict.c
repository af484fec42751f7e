// SPDX-License-Identifier: GPL-2.0
/* The first lines of a report: whether the program waits for memory, and where its time goes. */
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/evsel.h"
#include "util/strbuf.h"
#include "memloc/estimate/estimate.h"
#include "memloc/read/recording.h"
#include "memloc/report/verdict.h"

#define MIN_SAMPLES	50
/* In percent of the time. */
#define PARTLY_BOUND	10
#define BOUND		35
#define WORTH_SAYING	10

/**
 * struct totals - All samples of one event, by what they were spent on.
 * @source: The event.
 * @percent: The share of each cost.
 */
struct totals {
	const struct source	*source;
	double			percent[COST_MAX];
};

static void totals__add_up(struct totals *totals, const struct access_sites *sites)
{
	const struct source *source = totals->source;

	access_sites__for_each(site, sites) {
		if (site->key.source != source || site->key.hidden)
			continue;
		for (int cost = 0; cost < COST_MAX; cost++)
			totals->percent[cost] += 100 * site->cost[cost] / source->period;
	}
}

/* The shares as fields, and those that show as a line of text, the largest first. */
static void totals__describe(const struct totals *totals, struct value *fields,
			     struct value *overview, const char *label)
{
	struct strbuf words = STRBUF_INIT;
	double left[COST_MAX];

	memcpy(left, totals->percent, sizeof(left));
	for (int cost = 0; cost < COST_MAX; cost++) {
		bool is_level = (cost >= COST_L1 && cost <= COST_CONTENDED) || cost == COST_UNKNOWN;
		bool is_unseen = (cost == COST_FAULTS || cost == COST_KERNEL) &&
				 totals->source->evsel->core.attr.exclude_kernel;
		int largest = largest_of(left, 0, COST_MAX - 1, 0);

		if (is_level || source__measures_time(totals->source))
			value__percent(fields, cost__name(cost), totals->percent[cost],
				       is_unseen ? 0 : 100);
		if (left[largest] >= 0.5)
			strbuf_addf(&words, "%s%s %.0f%%", words.len ? "  " : "",
				    cost__name(largest), left[largest]);
		left[largest] = 0;
	}
	value__text(overview, label, value__require(overview, words.len) ? words.buf : NULL);
	strbuf_release(&words);
}

static void judge_time(const struct totals *totals, struct strbuf *words)
{
	const struct source *source = totals->source;
	const double *percent = totals->percent;
	double lost = cost__lost(percent), seconds = (double)source->period / NSEC_PER_SEC;
	double kernel = percent[COST_KERNEL] + percent[COST_FAULTS];
	const char *title = lost >= BOUND ? "Memory-bound" :
			    lost >= PARTLY_BOUND + 0.5 ? "Partly memory-bound" :
			    lost + percent[COST_UNKNOWN] >= BOUND ? "Unclear" :
			    kernel >= 50 ? "Mostly in the kernel" : "Not memory-bound";

	strbuf_addf(words, "%s: %s %.0f%% of %.*f s of CPU time is spent waiting for %s (estimated).",
		    title, lost < 1 ? "under" : "up to", max(lost, 1.0),
		    seconds__decimals(seconds), seconds,
		    2 * percent[COST_CONTENDED] > lost ? "contended cache lines and other memory" :
							 "data from beyond L2");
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

static void judge_accesses(const struct totals *totals, struct strbuf *words)
{
	if (totals->percent[COST_UNKNOWN] > 99.5)
		strbuf_addstr(words, "Unknown: the event gives neither time nor cache levels.");
	else
		strbuf_addf(words, "%.0f%% of the sampled accesses were served from beyond L2 (measured). The event does not measure time, and so not what that costs.",
			    cost__lost(totals->percent));
	strbuf_addstr(words, " For an estimate of the time, record with: perf mem record -e timer");
}

/* Returns whether there is a figure for the time that is lost. */
static bool judge(const struct totals *totals, const struct recording *recording,
		  struct strbuf *words)
{
	const struct source *source = totals->source;

	if (!source__measures_time(source)) {
		judge_accesses(totals, words);
	} else if (source->samples < MIN_SAMPLES) {
		strbuf_addf(words, "Unknown: it takes %d samples to tell, and there are %" PRIu64 ". Record for longer, or more often with -F.",
			    MIN_SAMPLES, source->samples);
	} else if (!recording->hardware.l1) {
		strbuf_addstr(words, "Unknown: the recording does not say how large the caches are.");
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
	struct value *summary = report->summary, *time, *served;
	struct strbuf words = STRBUF_INIT;

	if (totals.source) {
		totals__add_up(&totals, sites);
		known = judge(&totals, sites->recording, &words);
		value__text(report->overview, "Verdict", words.buf);
	}
	value__text(summary, "verdict", totals.source ? words.buf : NULL);
	strbuf_release(&words);
	value__percent(summary, "memory_bound_percent", cost__lost(totals.percent), known * 100);

	time = value__record(summary, "time");
	served = value__record(summary, "served");
	value__known_if(time, timed);
	value__known_if(served, totals.source && !timed);
	if (totals.source)
		totals__describe(&totals, timed ? time : served, report->overview,
				 timed ? "Time" : "Served by");
}
