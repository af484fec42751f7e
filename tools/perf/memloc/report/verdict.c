// SPDX-License-Identifier: GPL-2.0
/* The first lines of a report: whether the program waits for memory, and where its time goes. */
#include <inttypes.h>
#include <math.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/evsel.h"
#include "util/strbuf.h"
#include "memloc/estimate/estimate.h"
#include "memloc/estimate/phase.h"
#include "memloc/names/intern.h"
#include "memloc/read/filter.h"
#include "memloc/read/recording.h"
#include "memloc/report/hardware_verdict.h"
#include "memloc/report/hot_memory.h"
#include "memloc/report/memory_system.h"
#include "memloc/report/verdict.h"
#include "memloc/views/describe_phase.h"

/* In percent of the time. */
#define WORTH_SAYING	10
/* A phase with a smaller share of both the CPU time and the run gets no line. */
#define MINOR_PHASE	0.05
#define MAX_PHASE_LINES	6

static void judge_time(const struct totals *totals, struct strbuf *words)
{
	const struct source *source = totals->source;
	const double *percent = totals->percent;
	double lost = round(totals->lost.best), seconds = (double)source->period / NSEC_PER_SEC;
	enum memory_limit limit = totals->limit;

	strbuf_addf(words, "%s: about %.0f%% (%.0f to %.0f) of %.*f s of CPU time is spent waiting for memory%s%s.",
		    totals->title, lost, totals->lost.low, totals->lost.high,
		    seconds__decimals(seconds), seconds, limit ? ", on " : "",
		    limit ? memory_limit__name(limit) : "");
	if (percent[COST_UNKNOWN] >= WORTH_SAYING)
		strbuf_addf(words, " Another %.0f%% may be, but has no address or too few samples.",
			    percent[COST_UNKNOWN]);
	if (percent[COST_FAULTS] >= WORTH_SAYING)
		strbuf_addf(words, " Page faults take %.0f%%.", percent[COST_FAULTS]);
	if (percent[COST_COLLECTOR] >= WORTH_SAYING)
		strbuf_addf(words, " The garbage collector takes %.0f%%.", percent[COST_COLLECTOR]);
	if (percent[COST_JIT] >= WORTH_SAYING)
		strbuf_addf(words, " The JIT compiler takes %.0f%%.", percent[COST_JIT]);
	if (percent[COST_KERNEL] >= WORTH_SAYING)
		strbuf_addf(words, " The kernel's own %.0f%% is not estimated.",
			    percent[COST_KERNEL]);
	if (source->evsel->core.attr.exclude_kernel)
		strbuf_addstr(words, " Page faults and other kernel time were not sampled.");
	if (!source->sees_stores)
		strbuf_addstr(words, " Stores were not sampled.");
}

static void judge(const struct totals *totals, const struct recording *recording,
		  struct strbuf *words)
{
	const struct source *source = totals->source;
	const struct run_fact *run = &recording->run;

	if (source->samples < VERDICT_SAMPLES && run->user_only && 2 * run->system > run->cpu &&
	    run->system <= run->cpu && run->system > VERDICT_SAMPLES * run->period) {
		strbuf_addf(words, "Mostly in the kernel: %.0f%% of the CPU time is spent there, and was not sampled. Record as root, and without -U.",
			    100.0 * run->system / run->cpu);
	} else if (source->samples < VERDICT_SAMPLES) {
		strbuf_addf(words, "Unknown: it takes %d samples to tell, and there are %" PRIu64 ". Record for longer, or more often with -F.",
			    VERDICT_SAMPLES, source->samples);
	} else if (!totals->title) {
		strbuf_addstr(words, "Unknown: the recording does not say how large the caches are. Give --caches.");
	} else {
		judge_time(totals, words);
	}
}

static double run_length(const struct access_sites *sites)
{
	return sites->phases[sites->nr_phases - 1].end - sites->phases->start;
}

static double phase__share(const struct phase *phase, const struct access_sites *sites)
{
	return fmax((double)phase->totals.period / phase->totals.source->period,
		    (phase->end - phase->start) / run_length(sites));
}

/* Whether @phase is one of the few longest that have a verdict. */
static bool phase__gets_line(const struct phase *phase, const struct access_sites *sites)
{
	int longer = 0;

	access_sites__for_each_phase(other, sites) {
		double excess = phase__share(other, sites) - phase__share(phase, sites);

		longer += other->totals.title && (excess ? excess > 0 : other < phase);
	}
	return phase->totals.title && longer < MAX_PHASE_LINES &&
	       phase__share(phase, sites) >= MINOR_PHASE;
}

static bool verdicts_differ(const struct access_sites *sites)
{
	const struct totals *first = NULL;

	access_sites__for_each_phase(phase, sites) {
		if (!phase__gets_line(phase, sites))
			continue;
		first = first ?: &phase->totals;
		if (phase->totals.title != first->title || phase->totals.limit != first->limit)
			return true;
	}
	return false;
}

/* The verdict of a chosen phase is that of the report, so its line does without. */
static void add_phase_line(struct value *overview, const struct phase *phase, double run,
			   bool is_chosen)
{
	const struct totals *totals = &phase->totals;
	u64 origin = phase->sites->recording->start;
	double start = (double)(phase->start - origin) / NSEC_PER_SEC;
	double end = (double)(phase->end - origin) / NSEC_PER_SEC;
	int decimals = seconds__decimals(run / NSEC_PER_SEC);
	char verdict[80] = "";

	if (!is_chosen)
		snprintf(verdict, sizeof(verdict), "%s: about %.0f%% waiting%s%s. ", totals->title,
			 totals->lost.best, totals->limit ? " on " : "",
			 memory_limit__name(totals->limit) ?: "");
	value__textf(overview, internf("Phase %u", phase->number) ?: "Phase",
		     "%s%.*f to %.*f s, in %s", verdict, decimals, start, decimals, end,
		     phase__label(phase));
}

static void add_phases(struct report *report, const struct access_sites *sites)
{
	struct value *list = value__list(report->summary, "phases");
	bool is_chosen, differ;

	value__known_if(list, sites && sites->nr_phases);
	if (!sites)
		return;
	is_chosen = sites->recording->filter->typed.phase;
	differ = verdicts_differ(sites);
	access_sites__for_each_phase(phase, sites) {
		describe_phase(value__record(list, NULL), phase);
		if (is_chosen || (differ && phase__gets_line(phase, sites)))
			add_phase_line(report->overview, phase, run_length(sites), is_chosen);
	}
	if (differ)
		value__textf(report->overview, "",
			     "--phase N narrows a report to one phase, and --by phase lists all %zu.",
			     sites->nr_phases);
}

void report__add_verdict(struct report *report, const struct access_sites *sites)
{
	const struct source *main = sites ? sites->recording->main_source : NULL;
	const struct source *source = main && source__can_judge(main) ? main : NULL;
	struct totals totals = source ? access_sites__totals(sites, source) : (struct totals){};
	struct value *summary = report->summary;
	struct strbuf words = STRBUF_INIT;

	if (source && source__measures_time(source))
		judge(&totals, sites->recording, &words);
	if (source) {
		hardware_verdict__say(sites->recording, &words);
		value__text(report->overview, "Verdict", words.buf);
	}
	value__text(summary, "verdict", source ? words.buf : NULL);
	strbuf_release(&words);
	describe_totals(summary, &totals, "memory_bound_percent", "memory_bound_range");
	if (totals.title)
		describe_breakdown(report->overview, "Time", &totals);
	report__add_served(report, source ? sites->recording : NULL);
	add_phases(report, sites);
	report__add_hot_memory(report, sites);
	if (sites)
		report__add_memory_system(report, sites->recording,
					  totals.limit == LIMIT_BANDWIDTH ? totals.sweep : NULL,
					  totals.title);
}
