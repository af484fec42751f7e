// SPDX-License-Identifier: GPL-2.0
/*
 * Explains the misses that no other finder has: their addresses do not depend on each other,
 * so the CPU could overlap more of them if it knew them earlier.
 */
#include <stdio.h>
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/types/pointer_name.h"
#include "memloc/views/data_name.h"

/* A library's routine that compares or copies misses at what the user's code has looked up. */
static bool is_looked_up_by_user(const struct cause *cause)
{
	set__for_each(part, &cause->counts.sites) {
		struct instruction code;

		if (access_site__is_editable(part->key) &&
		    access_site__line(part->key, &code)->source)
			return true;
	}
	return false;
}

static void advise_lookups(struct inquiry *inquiry, struct cause *cause)
{
	const struct access_site *site = cause->main;

	/* Where a few prefetches do not reach the misses, one sort does not either. */
	if (cause__advise_prefetch(inquiry, cause) ||
	    (access_site__is_editable(site) ?
	     site->loop.prefetches || access_site__overlaps(site, inquiry) :
	     is_looked_up_by_user(cause)))
		cause__advise(cause, "sort",
			      "Sort or group the lookups by their key or index, so that neighbours use the same lines.");
	cause__advise_huge_pages(inquiry, cause, /*for_faults=*/false);
}

static void explain_indirect(struct inquiry *inquiry, struct cause *cause)
{
	struct instruction index = access_site__index_load(cause->main);
	const struct frame *line = frames__own(instruction__frames(index));
	const char *name = pointer_name__text(instruction__pointer(index, /*is_store=*/false, NULL,
								   inquiry->recording));
	double time = access_site__iteration_time(cause->main);
	char timed[128] = "";

	if (time)
		snprintf(timed, sizeof(timed), " An iteration takes %.*f ns%s.", time < 9.95, time,
			 access_site__overlaps(cause->main, inquiry) ?
			 ": the CPU overlaps the misses already, so only fewer of them help" : "");
	cause__say(cause, "It misses at an index that is read from %s at %s.%s",
		   name ?: "another array", line->source ?: line->label, timed);
	advise_lookups(inquiry, cause);
}

static void explain_random(struct inquiry *inquiry, struct cause *cause)
{
	cause__say(cause, "It is used in no order that the CPU can foresee, and does not stay in L2.");
	advise_lookups(inquiry, cause);
}

static void explain_skipping(struct inquiry *inquiry, struct cause *cause)
{
	cause__say(cause,
		   "It is read in order, but with gaps that the CPU cannot foresee, so each piece starts with a miss.");
	cause__advise_prefetch(inquiry, cause);
	cause__advise_huge_pages(inquiry, cause, /*for_faults=*/false);
}

static void explain_contended(struct inquiry *inquiry __maybe_unused, struct cause *cause)
{
	cause__say(cause,
		   "Its cache lines move between CPUs, as threads take turns to write and read them. See --by line.");
}

static void explain_other(struct inquiry *inquiry __maybe_unused, struct cause *cause)
{
	cause__say(cause, "It is no longer in L2 when it is used. The samples show no pattern.");
}

static const struct cause_kind
	indirect = { "indirect", "Indirect access", .explain = explain_indirect },
	at_random = { "random_access", "Random access", .explain = explain_random },
	skipping = { "skipping", "Skipping sweep", .explain = explain_skipping },
	contended = { "contention", "Contention", .explain = explain_contended },
	other = { "cache_misses", "Cache misses", .explain = explain_other };

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	const struct cause_kind *kind = &other;

	if (site->pattern == PATTERN_SKIPPING)
		kind = &skipping;
	else if (access_site__index_load(site).map)
		kind = &indirect;
	else if (site->pattern == PATTERN_RANDOM)
		kind = &at_random;
	/* Unknown levels alone are no evidence of a miss. */
	if (cost__lost(site->cost) || kind != &other)
		inquiry__claim(inquiry, site, COSTS_FAR, kind);
	if (site->cost[COST_CONTENDED])
		inquiry__claim(inquiry, site, BIT(COST_CONTENDED), &contended);
}

REGISTER_FINDER(latency, .in_site = examine);
