// SPDX-License-Identifier: GPL-2.0
/* Finds pointer chases: each address comes from the load before, so no misses overlap. */
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"

/* A CPU overlaps the misses of this many chases well enough. */
#define ENOUGH_CHASES	3

static void explain(struct inquiry *inquiry, struct cause *cause)
{
	cause__say(cause, "Each address comes from the load before, so no two misses overlap.");
	if (access_site__is_editable(cause->main)) {
		cause__advise(cause, "prefetch",
			      "If the next walks or searches are known, run 8 to 16 in one loop, a step of each in turn, and prefetch each one's next address.");
		cause__advise(cause, "sort",
			      "Sort the searches by key, so that neighbours take the same path. Or use a structure with fewer steps: an array, a B-tree or open addressing.");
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
