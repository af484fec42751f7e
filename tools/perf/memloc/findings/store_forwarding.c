// SPDX-License-Identifier: GPL-2.0
/*
 * Finds failed store forwarding. A load takes its value from a pending store only if that
 * one store covers it. Otherwise it waits until the stores have reached the cache.
 */
#include "memloc/findings/inquiry.h"

/* A loop would keep an unchanging value in a register, and a load from L1 is never this slow. */
#define LOAD_PERCENT	20
/* A narrower one can be a link in a chain of dependent loads. */
#define VECTOR_BYTES	16

static void explain(struct inquiry *inquiry __maybe_unused, struct cause *cause)
{
	cause__say(cause,
		   "A load of %u bytes waits although its data is in L1. Most likely smaller stores have just written it, which the CPU cannot forward.",
		   cause->main->loop.width);
	cause__advise(cause, "match_widths",
		      "Load it in the pieces in which it was stored, or store it in one piece.");
}

static const struct cause_kind forwarding = {
	"store_forwarding", "Blocked load", .explain = explain,
};

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	const struct counts *counts = &site->row.counts;

	if (site->loop.is_quick_load && site->loop.width >= VECTOR_BYTES &&
	    site->level == COST_L1 && site->highest == site->lowest &&
	    source__measures_time(counts->source) &&
	    source__matters(counts->source, counts->period, LOAD_PERCENT))
		inquiry__claim(inquiry, site, COSTS_USER, &forwarding);
}

REGISTER_FINDER(store_forwarding, .in_site = examine);
