// SPDX-License-Identifier: GPL-2.0
/* Finds many small heap blocks that are walked at random. */
#include <inttypes.h>
#include "util/strbuf.h"
#include "memloc/estimate/estimate.h"
#include "memloc/findings/inquiry.h"
#include "memloc/views/describe_alloc.h"

/* Blocks up to this size leave the prefetcher nothing to do. */
#define SMALL_BLOCK		256
#define MANY_BLOCKS		1000
#define SCATTERED_SHARE		0.05

static void examine_site(const struct entry *entry, struct value *findings)
{
	const struct alloc_site *site = entry__row(entry, struct alloc_row)->key.site;
	const struct counts *counts = entry->counts;
	struct strbuf subject = STRBUF_INIT;
	struct estimate estimate;
	struct finding about;
	u64 size;

	if (!site || !site->totals.blocks || !counts->samples)
		return;
	size = site->totals.bytes / site->totals.blocks;
	estimate = counts__estimate(counts);
	if (!size || size > SMALL_BLOCK || site->totals.peak / size < MANY_BLOCKS ||
	    estimate.pattern != PATTERN_RANDOM ||
	    (estimate.level != COST_L3 && estimate.level != COST_DRAM) ||
	    cost__lost(estimate.cost) < SCATTERED_SHARE * counts->source->period)
		return;

	alloc_site__lasting_name(site, &subject);
	about = (struct finding){ "scattered_blocks", subject.buf, counts->source, counts->period };
	finding__add(findings, &about,
		     "Scattered blocks: %s blocks of %" PRIu64 " bytes from %s are walked at random, for %s. Keep them in one array, in the order of their use, or in a flat container such as a sorted vector or an open-addressing table. See --by alloc.",
		     amount_words(site->totals.peak / size, 1000).text, size, site->label,
		     share_words(counts->source, counts->period).text);
	strbuf_release(&subject);
}

static void find_scattered(const struct grouping *grouping, struct value *findings)
{
	for (size_t i = 0; i < grouping->table.nr_rows; i++)
		examine_site(&grouping->entries[i], findings);
}

REGISTER_FINDER(scattered_blocks, .view = "alloc", .in_view = find_scattered);
