// SPDX-License-Identifier: GPL-2.0
/* Finds sweeps that the prefetcher follows, and that wait because the lines come no faster. */
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/types/field.h"

static void explain(struct inquiry *inquiry __maybe_unused, struct cause *cause)
{
	const struct access_site *site = cause->main;
	const struct type *type = site->field && !site->field->path ? site->field->type : NULL;
	bool has_unused = member_words(site->field) && site->loop.used < site->loop.stride;
	const char *level = site->cost[COST_DRAM] > site->cost[COST_L3] ? "DRAM" : "L3";

	if (site->bytes_per_second)
		cause__say(cause, "It is streamed from %s in order, at %.1f GB/s, so only fewer bytes help.",
			   level, site->bytes_per_second / 1e9);
	else
		cause__say(cause, "It is streamed from %s in order, so only fewer bytes help.",
			   level);
	if (!access_site__is_editable(site))
		return;
	cause__advise(cause, "shrink", "Make the data smaller: %s.",
		      has_unused ? "leave out the members that it does not use" :
		      !type ? "narrower types, such as 4-byte floats or indexes" :
		      type->kind == TYPE_FLOAT && type->size == 8 ?
			      "4-byte floats, if they are exact enough" :
		      type->kind == TYPE_POINTER ?
			      "32-bit indexes in place of pointers" :
			      "a narrower type, or differences from the element before");
	cause__advise(cause, "fuse",
		      "Fuse the passes over it into one loop, or run them on one block that fits L2 at a time.");
}

static const struct cause_kind bandwidth = { "bandwidth", "Streaming", .explain = explain };

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	if (access_site__sweeps(site))
		inquiry__claim(inquiry, site, COSTS_FAR, &bandwidth);
}

REGISTER_FINDER(bandwidth, .in_site = examine);
