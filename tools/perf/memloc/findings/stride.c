// SPDX-License-Identifier: GPL-2.0
/* Finds loops whose stride wastes most of each cache line that they fetch. */
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/types/field.h"

/* A stride is wasteful if it uses at most one byte in this many. */
#define WASTE		4
/* A longer step that is not the size of a struct is taken for the row of a matrix. */
#define SHORTEST_ROW	512

static u32 used_of_line(const struct access_site *site)
{
	u32 used = site->loop.used ?: site->loop.width ?: sizeof(u64);

	return used * LINE_BYTES / min_t(u64, site->stride, LINE_BYTES);
}

static void explain(struct inquiry *inquiry __maybe_unused, struct cause *cause)
{
	const struct access_site *site = cause->main;
	const char *member = member_words(site->field);

	cause__say(cause, "The loop steps by %u bytes, and uses %u of each %d that it fetches.",
		   (u32)site->stride, used_of_line(site), LINE_BYTES);
	if (member && (u64)site->field->type->size == site->stride) {
		cause__advise(cause, "split", "Move %s to an array of its own.%s", member,
			      layout_words(site->field).text);
	} else if (site->stride < SHORTEST_ROW) {
		cause__advise(cause, "split", "Keep those bytes in an array of their own.");
	} else if (!access_site__in_library(site)) {
		cause__advise(cause, "interchange",
			      "That is a walk down a column: swap the loops, so that the inner one goes along a row.");
		cause__advise(cause, "tile",
			      "If another array needs this order, work in tiles of about 32 by 32.");
	}
}

static const struct cause_kind stride = { "stride", "Wasteful stride", .explain = explain };

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	if (site->pattern == PATTERN_STRIDED && site->stride_is_sure && site->stride &&
	    WASTE * used_of_line(site) <= LINE_BYTES)
		inquiry__claim(inquiry, site, COSTS_FAR, &stride);
}

REGISTER_FINDER(stride, .in_site = examine);
