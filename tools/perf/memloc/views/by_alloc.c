// SPDX-License-Identifier: GPL-2.0
/* --by alloc: the heap, by the place in the program that allocated it. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <linux/sizes.h>
#include "util/strbuf.h"
#include "memloc/estimate/cost.h"
#include "memloc/model/number_map.h"
#include "memloc/names/allocator.h"
#include "memloc/read/heap_reader.h"
#include "memloc/views/data_name.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/view.h"

/* A site without samples is listed if it held this much, and this share of the heap's peak. */
#define COLD_BYTES		SZ_1M
#define COLD_SHARE		0.01
/* Or if it allocated this often, with this share of all blocks or bytes. */
#define BUSY_BLOCKS		1000
#define BUSY_SHARE		0.001

enum alloc_kind {
	ALLOC_SITE,
	ALLOC_ALLOCATOR,
	ALLOC_NO_BLOCK,
	ALLOC_DOUBTFUL,
	NR_ALLOC_KINDS
};

static const struct {
	const char	*name, *label;
} kinds[NR_ALLOC_KINDS] = {
	[ALLOC_SITE]		= { "site", NULL },
	[ALLOC_ALLOCATOR]	= { "allocator", "[the allocator and its bookkeeping]" },
	[ALLOC_NO_BLOCK]	= { "unknown", "[unknown: heap or anonymous memory in no block]" },
	[ALLOC_DOUBTFUL]	= { "doubtful", "[unknown: the block is in doubt]" },
};

/* A row is about one @kind of time on the heap; for blocks, those of @site. */
struct alloc_row {
	struct row			row;
	struct alloc_key {
		const struct alloc_site	*site;
		u64			kind;
	}				key;
	bool				cold;		/* large, and with no samples */
};

/* A site's label takes half of a line of text, so the other figures get a line of their own. */
static const struct column first_line[] = {
	COLUMN_SHARE, COLUMN_LATENCY, COLUMN_LEVEL,
	COLUMN("estimated_level", "Level"),
	COLUMN("pattern", "Pattern"),
	COLUMN("sizes", "Blocks"),
	COLUMN("variable", "Variable"),
	COLUMN("label", "Allocated at"),
	{}
};

static const struct column second_line[] = {
	COLUMN("memory_bound_percent", "Lost"),
	COLUMN("hot_bytes", "Hot"),
	COLUMN("min_size", "Smallest"),
	COLUMN("max_size", "Largest"),
	COLUMN("bytes", "Total"),
	COLUMN("peak_bytes", "Peak"),
	COLUMN("lifetime", "Lifetime"),
	{}
};

static int start(struct grouping *grouping)
{
	if (grouping->options->scope != ANALYSIS_ALL_VIEWS) {
		grouping->table.columns = first_line;
		grouping->table.detail = "";
		grouping->table.detail_columns = second_line;
	}
	if (!grouping->recording->heap->was_recorded)
		grouping->unavailable = NO_HEAP_RECORDED;
	return 0;
}

/* Returns an enum alloc_kind, or -1 if the access has nothing to do with the heap. */
static int kind_of(const struct heap_reader *heap, const struct access *access)
{
	const struct object *object = access->place.object;

	if (instruction__is_allocator(access->code) || access->heap_answer == HEAP_IN_ALLOCATOR)
		return ALLOC_ALLOCATOR;
	if (access->block.site)
		return ALLOC_SITE;
	if (!object || (object->kind != OBJECT_HEAP && object->kind != OBJECT_ANONYMOUS))
		return -1;
	if (access->heap_answer != HEAP_NO_BLOCK)
		return ALLOC_DOUBTFUL;
	/* A fault between the blocks of a heap that is followed is on the allocator's own data. */
	return access->in_fault && object->kind == OBJECT_HEAP && !heap->nr_missed ?
	       ALLOC_ALLOCATOR : ALLOC_NO_BLOCK;
}

static int add(struct grouping *grouping, const struct access *access)
{
	int kind = kind_of(grouping->recording->heap, access);
	struct alloc_key key = {
		.site = kind == ALLOC_SITE ? access->block.site : NULL,
		.kind = kind,
	};

	if (kind < 0)
		return 0;
	return rows__count(&grouping->rows, struct alloc_row, key, access) ? 0 : -ENOMEM;
}

static struct site_totals whole_heap(const struct alloc_sites *sites)
{
	struct site_totals all = {};

	for (const struct alloc_site *site = sites->all; site; site = site->next) {
		if (site->totals.reserved)
			continue;
		all.blocks += site->totals.blocks;
		all.bytes += site->totals.bytes;
		all.peak += site->totals.at_heap_peak;
	}
	return all;
}

static bool is_large(const struct site_totals *totals, const struct site_totals *all)
{
	return !totals->reserved && totals->peak >= COLD_BYTES &&
	       totals->peak >= COLD_SHARE * all->peak;
}

static int add_unsampled(struct grouping *grouping, const struct source *source,
			 struct alloc_site *site, bool cold)
{
	struct alloc_key key = { site, ALLOC_SITE };
	struct alloc_row *row = rows__findnew(&grouping->rows, struct alloc_row, key);

	if (!row)
		return -ENOMEM;
	if (row->row.counts.source)
		return 0;
	/* Its blocks may have had samples that count for the allocator. */
	row->cold = cold && !site->is_shown;
	row->row.counts.source = source;
	/* After all rows with samples, the largest first. */
	row->row.rank = (int)min_t(u64, site->totals.peak / SZ_4K, SZ_1G - 1) - SZ_1G;
	return alloc_sites__show(&grouping->recording->heap->sites, site, /*sampled=*/false);
}

/* A line that is listed gets all its sites, so that their totals add up to the line's. */
static int add_unsampled_sites(struct grouping *grouping, const struct source *source)
{
	const struct heap_reader *heap = grouping->recording->heap;
	struct site_totals all = whole_heap(&heap->sites);
	const struct recording *recording = grouping->recording;
	/* Otherwise a site's samples may be among those that are lost or in doubt. */
	bool is_complete = !heap->dropped && !heap->nr_missed && !recording->lost &&
			   !recording->throttled;
	struct hashmap lines;
	int err = 0;

	number_map__init(&lines);
	for (const struct alloc_site *site = heap->sites.all; site && !err; site = site->next) {
		const struct site_totals *totals = &site->totals;

		if (site->is_shown || is_large(totals, &all) ||
		    (totals->blocks >= BUSY_BLOCKS && (totals->blocks >= BUSY_SHARE * all.blocks ||
						       totals->bytes >= BUSY_SHARE * all.bytes)))
			err = hashmap__set(&lines, alloc_site__line(site), 0L, NULL, NULL);
	}
	for (struct alloc_site *site = heap->sites.all; site && !err; site = site->next) {
		if (hashmap__find(&lines, alloc_site__line(site), NULL))
			err = add_unsampled(grouping, source, site,
					    is_large(&site->totals, &all) && is_complete);
	}
	hashmap__clear(&lines);
	return err;
}

static int finish(struct grouping *grouping)
{
	const struct recording *recording = grouping->recording;
	const struct source *source = recording->main_source;

	/* Under a filter, to have no samples says nothing of a site. */
	if (!source || recording->filtered)
		return 0;
	return add_unsampled_sites(grouping, source);
}

static int identify(const struct row *row, struct strbuf *name)
{
	const struct alloc_row *alloc = container_of(row, struct alloc_row, row);

	return alloc->key.site ? alloc_site__lasting_name(alloc->key.site, name) :
				 strbuf_addstr(name, kinds[alloc->key.kind].label);
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct alloc_row *row = entry__row(entry, struct alloc_row);
	const struct alloc_site *site = row->key.site;
	const struct alloc_sites *sites = &grouping->recording->heap->sites;
	struct strbuf part = STRBUF_INIT;
	struct data_name name = {};

	if (site) {
		name = counts__name(entry->counts, grouping->recording, grouping->options, site);
		(void)value__require(out, !alloc_sites__tell_apart(sites, site, &part));
	}
	value__text(out, "kind", site && site->is_pool ? "pool" : kinds[row->key.kind].name);
	value__text(out, "site", site ? site->label : NULL);
	value__text(out, "variable", name.variable);
	value__textf(out, "label", "%s%s%s%s", row->cold ? "[cold] " : "",
		     site && site->is_pool ? "[pool] " : "",
		     site ? site->label : kinds[row->key.kind].label, part.buf);
	strbuf_release(&part);
	value__flag(out, "cold", row->cold);
	describe_site(out, site);
}

static void add_cold_note(const struct grouping *grouping, struct value *notes)
{
	const struct alloc_site *largest = NULL;
	size_t nr = 0;

	rows__for_each(struct alloc_row, row, &grouping->rows) {
		if (!row->cold)
			continue;
		if (!nr++ || row->key.site->totals.peak > largest->totals.peak)
			largest = row->key.site;
	}
	if (nr)
		value__textf(notes, NULL,
			     "Cold: %s held %s and has no samples%s. See [cold] in --by alloc --top 0.",
			     largest->label, amount_words(largest->totals.peak, 1024).text,
			     nr > 1 ? ", and it is not the only such site" : "");
}

static void conclude(const struct grouping *grouping, struct value *summary, struct value *notes)
{
	const struct heap_reader *heap = grouping->recording->heap;
	struct value *out = value__record(summary, "heap");
	u64 samples[NR_ALLOC_KINDS] = {}, overhead = 0;

	rows__for_each(struct alloc_row, row, &grouping->rows) {
		for (const struct counts *counts = &row->row.counts; counts; counts = counts->next)
			samples[row->key.kind] += counts->samples;
	}
	for (int kind = 0; kind < NR_ALLOC_KINDS; kind++)
		value__count(out, kinds[kind].name, samples[kind]);
	recording__for_each_source(source, grouping->recording)
		overhead += source->overhead_samples;
	value__count(out, "tracking", overhead);
	value__count(out, "dropped_calls", heap->dropped);

	for (size_t i = 0; i < heap->nr_missed; i++)
		value__text(notes, NULL, heap->missed[i]);
	if (heap->dropped)
		value__textf(notes, NULL,
			     "The recorder fell behind and missed about %" PRIu64
			     " calls of the allocator. That leaves the block of %" PRIu64
			     " samples unknown, and the sites' totals inexact.",
			     heap->dropped, samples[ALLOC_DOUBTFUL]);
	if (!grouping->options->brief)
		add_cold_note(grouping, notes);
}

static const struct view view_alloc = {
	.table.name = "alloc",
	.table.title = "Allocation sites",
	.table.if_empty = "No sample is on the heap.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_LATENCY, COLUMN_ESTIMATES,
		COLUMN("sizes", "Blocks"),
		COLUMN("peak_bytes", "Peak"),
		COLUMN("lifetime", "Lifetime"),
		COLUMN("variable", "Variable"),
		COLUMN("label", "Allocated at"),
		{}
	},
	.table.detail = "stack",
	.table.detail_columns = (const struct column[]){
		COLUMN("function", "Function"),
		COLUMN("source", "Source"),
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.table.leads = true,
	.estimates = true,
	.wants = WANT_CODE | WANT_UNADDRESSED,
	.row_type = ROW_TYPE(struct alloc_row),
	.start = start,
	.add = add,
	.finish = finish,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

REGISTER_VIEWS(by_alloc, &view_alloc);
