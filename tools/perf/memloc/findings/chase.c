// SPDX-License-Identifier: GPL-2.0
/* Finds pointer chases: each address comes from the load before, so no misses overlap. */
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"

/* A CPU overlaps the misses of this many chases well enough. */
#define ENOUGH_CHASES	3

/*
 * Walks can overlap only if each start is known before the last walk ends, and no sample
 * shows that. Where it is not, as in a compressor's search for matches, walks from guessed
 * starts cost more than they save. Fewer steps help in either case, and so come first.
 */
static void explain(struct inquiry *inquiry, struct cause *cause)
{
	const char *call = access_site__prefetch_call(cause->main);

	cause__say(cause, "Each address comes from the load before, so no two misses overlap.");
	if (access_site__is_editable(cause->main)) {
		cause__advise(cause, "flatten",
			      "Keep what one walk visits side by side: an array for a list, buckets of a cache line for hash chains, or a B-tree for a binary tree.");
		cause__advise(cause, "prefetch",
			      "Only if no walk's start depends on an earlier walk: run 8 to 16 in one loop, a step of each in turn%s%s.",
			      call ? ", and prefetch each one's next address with " : "", call ?: "");
		cause__advise(cause, "sort",
			      "If searches can run in any order, sort them by key, so that neighbours take the same path.");
	}
	cause__advise_huge_pages(inquiry, cause, /*for_faults=*/false);
}

static const struct cause_kind chase = { "chase", "Dependent chase", .explain = explain };

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	if (site->pattern == PATTERN_RANDOM && site->loop.chases &&
	    site->loop.chases < ENOUGH_CHASES)
		inquiry__claim(inquiry, site, COSTS_FAR, &chase);
}

REGISTER_FINDER(chase, .in_site = examine);
