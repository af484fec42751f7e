// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "util/dso.h"
#include "util/evsel.h"
#include "util/map.h"
#include "util/strbuf.h"
#include "memloc/estimate/estimate.h"
#include "memloc/names/intern.h"
#include "memloc/names/symbols.h"
#include "memloc/read/recording.h"
#include "memloc/views/data_name.h"
#include "memloc/views/describe_phase.h"

void describe_totals(struct value *out, const struct totals *totals, const char *lost,
		     const char *range)
{
	bool timed = totals->period && source__measures_time(totals->source);
	struct value *list, *time;

	value__percent(out, lost, totals->lost.best, totals->title ? 100 : 0);
	list = value__list(out, range);
	value__percent(list, NULL, totals->lost.low, 100);
	value__percent(list, NULL, totals->lost.high, 100);
	value__known_if(list, totals->title);
	value__text(out, "limit", totals->title ? memory_limit__name(totals->limit) : NULL);

	time = value__record(out, "time");
	value__known_if(time, timed);
	for (int cost = 0; timed && cost < COST_MAX; cost++) {
		bool is_unseen = (cost == COST_FAULTS || cost == COST_KERNEL) &&
				 totals->source->evsel->core.attr.exclude_kernel;

		value__percent(time, cost__name(cost), totals->percent[cost], is_unseen ? 0 : 100);
	}
}

void describe_breakdown(struct value *out, const char *key, const struct totals *totals)
{
	struct strbuf words = STRBUF_INIT;
	double left[COST_MAX];
	int cost;

	memcpy(left, totals->percent, sizeof(left));
	while (left[cost = largest_of(left, 0, COST_MAX - 1, 0)] >= 0.5) {
		value__require(out, !strbuf_addf(&words, "%s%s %.0f%%", words.len ? "  " : "",
						 cost__name(cost), left[cost]));
		left[cost] = 0;
	}
	value__text(out, key, words.len ? words.buf : NULL);
	strbuf_release(&words);
}

/* The member counts periods. The kernel is two functions: its page faults, and the rest. */
struct function_time {
	struct member			member;
	struct function_time_key {
		const void		*binary, *function;
	}				key;
	const struct access_site	*busiest;
};

DECLARE_SET(function_times, struct function_time);

static const char *kernel_label(const struct access_site *site)
{
	return !access_site__in_kernel(site) ? NULL :
	       site->cost[COST_FAULTS] ? "[page faults]" : "[kernel]";
}

/*
 * The busiest site of the busiest function: one of the program's, unless most of the time is
 * the kernel's. It is NULL if there is none, or no memory.
 */
static const struct access_site *phase__main_site(const struct phase *phase)
{
	const double *percent = phase->totals.percent;
	bool in_kernel = percent[COST_KERNEL] + percent[COST_FAULTS] >= 50;
	const struct access_site *main;
	struct function_times functions = {};

	access_sites__for_each(site, phase->sites) {
		struct function_time_key key = { .function = kernel_label(site) };
		u64 period = site->row.counts.period;
		struct function_time *function;

		if (site->key.source != phase->totals.source || site->key.hidden ||
		    site->key.overflow || (!in_kernel && key.function && !site->copies))
			continue;
		if (!key.function)
			key = (struct function_time_key){
				site->key.binary, instruction__function(access_site__code(site)),
			};
		function = set__count(&functions, key, period, 0);
		if (!function) {
			set__clear(&functions.set);
			return NULL;
		}
		if (!function->busiest || period > function->busiest->row.counts.period)
			function->busiest = site;
	}
	main = functions.set.nr ? set__top(&functions)->busiest : NULL;
	set__clear(&functions.set);
	return main;
}

static const char *access_site__label(const struct access_site *site)
{
	const struct frame *function;
	const char *binary;

	if (!site || kernel_label(site))
		return site ? kernel_label(site) : "[unknown]";
	function = frames__outermost(access_site__frames(site));
	/* All that has no name in a binary was counted as one function. */
	if (function->function || !site->map)
		return function->label;
	binary = dso__short_name(map__dso(site->map));
	return *binary == '[' ? binary : internf("[%s]", binary) ?: function->label;
}

const char *phase__label(const struct phase *phase)
{
	return access_site__label(phase__main_site(phase));
}

void describe_phase(struct value *out, const struct phase *phase)
{
	const struct access_site *site = phase__main_site(phase);
	bool has_code = site && !kernel_label(site);
	const struct frames *frames = has_code ? access_site__frames(site) : NULL;
	const char *label = access_site__label(site);
	u64 start = phase->sites->recording->start;
	struct value *function;

	value__count(out, "phase", phase->number);
	value__seconds(out, "start", phase->start - start);
	value__seconds(out, "end", phase->end - start);
	value__text(out, "verdict", phase->totals.title);
	describe_totals(out, &phase->totals, "waiting_percent", "waiting_range");
	function = value__text(out, "function",
			       frames ? frames__outermost(frames)->function ?: label : label);
	if (function)
		function->label = label;
	value__text(out, "source", frames ? frames__own(frames)->source : NULL);
}
