// SPDX-License-Identifier: GPL-2.0
/* Finds that the garbage collector takes much of the time. No other finder sees its sites. */
#include "memloc/findings/inquiry.h"
#include "memloc/read/recording.h"

/* In percent. Any program on such a runtime pays some. */
#define MUCH	10

static void explain(struct inquiry *inquiry, struct cause *cause)
{
	const struct runtime *runtime = cause->main->runtime;

	cause__say(cause,
		   "The garbage collector runs each time that the heap fills, and goes through all that is still in use.");
	if (!strstr(inquiry->recording->settings, runtime->keep_memory))
		cause__advise(cause, "larger_heap", "Trade memory for fewer collections: run with %s.",
			      runtime->keep_memory);
	cause__advise(cause, "allocate_less", "Allocate less.");
}

static const struct cause_kind collector = {
	"collector", "Garbage collection", .explain = explain, .is_pooled = true,
};

static void find_collector(struct inquiry *inquiry)
{
	const struct source *source = inquiry->recording->main_source;
	double period = 0;

	access_sites__for_each(site, inquiry->sites)
		period += site->key.source == source && !site->key.hidden ?
			  site->cost[COST_COLLECTOR] : 0;
	if (!period || !source__matters(source, period, MUCH))
		return;
	access_sites__for_each(site, inquiry->sites) {
		if (!site->key.hidden)
			inquiry__claim(inquiry, site, BIT(COST_COLLECTOR), &collector);
	}
}

REGISTER_FINDER(collector, .in_sites = find_collector);
