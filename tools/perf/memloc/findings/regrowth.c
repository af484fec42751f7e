// SPDX-License-Identifier: GPL-2.0
/* Finds buffers that grow by a little at a time, and so are copied a quadratic amount. */
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/names/alloc_site.h"
#include "memloc/views/describe_alloc.h"

#define MANY_BLOCKS	200

static void explain(struct inquiry *inquiry __maybe_unused, struct cause *cause)
{
	const struct alloc_site *alloc = cause->main->key.alloc;

	cause__say(cause, "It is copied to a new block %s times, %s in all, as if at each append.",
		   amount_words(alloc->totals.blocks, 1000).text,
		   size_words(alloc->totals.bytes).text);
	if (alloc->callee && MENTIONS(alloc->callee->label, "reserve"))
		cause__advise(cause, "grow",
			      "Drop this reserve(), which defeats the doubling, or reserve the final size once.");
	else
		cause__advise(cause, "grow",
			      "If it grows, double its capacity each time, or allocate the final size once.");
}

static const struct cause_kind regrowth = {
	"regrowth", "Repeated copying", .explain = explain,
};

/*
 * Sizes that rise evenly have half the largest as their mean. With doubling, most blocks
 * are small. Only the old block and the new one are live together.
 */
static bool grows_evenly(const struct site_totals *totals)
{
	return totals->blocks >= MANY_BLOCKS && totals->max_size >= 16 * totals->min_size &&
	       3 * totals->bytes >= totals->blocks * totals->max_size &&
	       2 * totals->peak > 3 * totals->max_size && totals->peak <= 8 * totals->max_size;
}

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	const struct frame *frame;

	if (!site->key.alloc || !grows_evenly(&site->key.alloc->totals))
		return;
	frame = instruction__frames(access_site__code(site))->frame;
	/* Without its debug file, glibc's memmove() has no name. */
	if (site->cost[COST_FAULTS] || (frame->library && !frame->function) ||
	    MENTIONS(frame->function, "memcpy", "memmove", "copy", "relocate"))
		inquiry__claim(inquiry, site, COSTS_USER | BIT(COST_FAULTS), &regrowth);
}

REGISTER_FINDER(regrowth, .in_site = examine);
