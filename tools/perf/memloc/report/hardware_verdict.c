// SPDX-License-Identifier: GPL-2.0
/* What PEBS, IBS and SPE add to a verdict: the levels that served the accesses, as measured. */
#include <inttypes.h>
#include <linux/kernel.h>
#include "util/strbuf.h"
#include "memloc/estimate/cost.h"
#include "memloc/read/recording.h"
#include "memloc/report/hardware_verdict.h"
#include "memloc/views/table.h"

/* In percent of the accesses. */
#define WORTH_SAYING	10

/**
 * struct measurement - The accesses of all events that can tell their level.
 * @of_stores: Whether these are stores, as no load has a level.
 * @counts: How many each level served.
 * @percent: The same as shares.
 * @total: The sum of their periods, which is 0 if there are none.
 * @min_latency: Faster accesses than this were not sampled.
 * @is_ibs: Whether they are IBS's.
 */
struct measurement {
	bool			of_stores;
	struct served_count	counts[SERVED_MAX];
	double			percent[SERVED_MAX];
	u64			total, min_latency;
	bool			is_ibs;
};

/* A hybrid CPU has an event for the loads of each kind of core, and those do add up. */
static struct measurement measure(const struct recording *recording)
{
	struct measurement all = { .of_stores = true };

	recording__for_each_source(source, recording)
		all.of_stores &= !source__tells_levels(source);
	recording__for_each_source(source, recording) {
		const struct served_count *counts = all.of_stores ? source->stores : source->loads;

		if (!source__can_judge(source) || all.of_stores == source__tells_levels(source))
			continue;
		for (int served = 0; served < SERVED_MAX; served++) {
			all.counts[served].period += counts[served].period;
			all.counts[served].cycles += counts[served].cycles;
			all.counts[served].timed += counts[served].timed;
			all.total += counts[served].period;
		}
		all.min_latency = max(all.min_latency, source__min_latency(source));
		all.is_ibs |= source->kind == SOURCE_IBS;
	}
	for (int served = 0; all.total && served < SERVED_MAX; served++)
		all.percent[served] = 100.0 * all.counts[served].period / all.total;
	return all;
}

static double measurement__from(const struct measurement *all, enum served first)
{
	double percent = 0;

	for (int served = first; served < SERVED_MAX; served++)
		percent += all->percent[served];
	return percent;
}

static void measurement__say(const struct measurement *all, struct strbuf *words)
{
	const double *percent = all->percent;

	strbuf_addf(words, "%s%.0f%% of the sampled %s were served from beyond L2 (measured).",
		    words->len ? " " : "", measurement__from(all, SERVED_L2_MISS_BUFFER),
		    all->of_stores ? "stores" : "loads");
	if (percent[SERVED_CONTENDED] >= WORTH_SAYING)
		strbuf_addf(words, " %.0f%% found their line modified by another core.",
			    percent[SERVED_CONTENDED]);
	if (percent[SERVED_FILL_BUFFER] >= WORTH_SAYING)
		strbuf_addf(words, " Another %.0f%% hit a fill buffer: their line was on its way to L1 already, from a level that the CPU does not name.",
			    percent[SERVED_FILL_BUFFER]);
	if (percent[SERVED_UNKNOWN] >= WORTH_SAYING)
		strbuf_addf(words, " For %.0f%% the CPU gives no level.", percent[SERVED_UNKNOWN]);
	if (all->min_latency)
		strbuf_addf(words, " Loads of up to %" PRIu64 " cycles were not sampled (ldlat), so of all loads the share is smaller.",
			    all->min_latency);
	if (all->is_ibs && percent[SERVED_L3] >= WORTH_SAYING)
		strbuf_addstr(words, " IBS shows contention between cores with one L3 as L3; see --by line.");
}

void hardware_verdict__say(const struct recording *recording, struct strbuf *words)
{
	const struct source *main = recording->main_source;
	struct measurement all = measure(recording);
	bool tells = all.of_stores ? measurement__from(&all, SERVED_FILL_BUFFER) : all.total;

	if (tells)
		measurement__say(&all, words);
	if (source__measures_time(main))
		return;

	if (tells)
		strbuf_addstr(words, " The event does not measure time, and so not what that costs.");
	else if (all.percent[SERVED_L1])
		strbuf_addf(words, "Unknown: only stores have a level, and they say only that %.0f%% hit L1.",
			    all.percent[SERVED_L1]);
	else
		strbuf_addstr(words, "Unknown: the event gives neither time nor cache levels.");
	/* The timer sampler decodes only x86. */
	if (main->kind != SOURCE_SPE)
		strbuf_addstr(words, " For seconds too, record with: perf mem record --with-timer");
}

void report__add_served(struct report *report, const struct recording *recording)
{
	struct measurement all = recording ? measure(recording) : (struct measurement){};
	struct value *shares = value__record(report->summary, "served");
	struct value *latencies = value__record(report->summary, "latency_cycles");
	struct strbuf levels = STRBUF_INIT, cycles = STRBUF_INIT;

	for (int served = 0; served < SERVED_MAX; served++) {
		value__percent(shares, served__name(served), all.percent[served], 100);
		value__ratio(latencies, served__name(served), all.counts[served].cycles,
			     all.counts[served].timed);
	}
	value__known_if(shares, all.total);
	value__known_if(latencies, all.total);

	for (int served; all.percent[served = largest_of(all.percent, 0, SERVED_MAX - 1, 0)] >= 0.5;
	     all.percent[served] = 0) {
		const struct served_count *count = &all.counts[served];

		strbuf_addf(&levels, "%s%s %.0f%%", levels.len ? "  " : "", served__name(served),
			    all.percent[served]);
		if (count->timed)
			strbuf_addf(&cycles, "%s%s %" PRIu64 " cycles", cycles.len ? "  " : "",
				    served__name(served), count->cycles / count->timed);
	}
	if (levels.len)
		value__text(report->overview, "Served by", levels.buf);
	if (cycles.len)
		value__text(report->overview, "Latency", cycles.buf);
	strbuf_release(&levels);
	strbuf_release(&cycles);
}
