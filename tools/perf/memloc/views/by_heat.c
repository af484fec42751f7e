// SPDX-License-Identifier: GPL-2.0
/*
 * Heat maps of address over time. Neither axis is known until the recording
 * ends, nor which objects matter. So keep a uniform random selection of the
 * samples, of a fixed size, and sort those into cells afterwards.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/aggregate/pool.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/view.h"

#define MAX_POINTS	BIT(19)
#define NR_COLUMNS	120
#define MAX_BANDS	96
/* With fewer points, fine cells would show specks and no pattern. */
#define MIN_FINE_POINTS	10000
#define MIN_BAND_SHIFT	6	/* a cache line */

/* One map: of an object, of an allocation site, or of all objects together. */
struct heat_row {
	struct row			row;
	struct heat_key {
		const struct object	*object;
		const struct alloc_site	*site;
		u64			all_objects;
	}				key;
};

struct point {
	const struct heat_row	*row;
	const struct source	*source;
	u64			place;
	u64			time;
};

struct heat {
	struct point	*points;
	u64		nr_seen;
	u64		first_time, last_time;
};

static size_t heat__nr_points(const struct heat *heat)
{
	return min_t(u64, heat->nr_seen, MAX_POINTS);
}

static int start(struct grouping *grouping)
{
	struct heat *heat = grouping->state;

	heat->first_time = UINT64_MAX;
	heat->points = pool__alloc(MAX_POINTS * sizeof(*heat->points));
	return heat->points ? 0 : -ENOMEM;
}

static void stop(struct grouping *grouping)
{
	pool__free(((struct heat *)grouping->state)->points, MAX_POINTS * sizeof(struct point));
}

static void heat__cover(struct heat *heat, const struct access *access)
{
	heat->first_time = min(heat->first_time, access->time);
	heat->last_time = max(heat->last_time, access->time);
}

/* Reservoir sampling. A hash is the random number, so a report can be repeated. */
static u64 slot_of(u64 number)
{
	return number < MAX_POINTS ? number : key__mix(key__mix(0, number), 0) % (number + 1);
}

static u64 hash(const struct grouping *grouping __maybe_unused, const struct access *access)
{
	return key__hash_of((struct heat_key){ .object = access->place.object });
}

static int add_point(struct grouping *grouping, struct heat_key key, const struct access *access,
		     u64 place)
{
	struct heat_row *row = rows__count(&grouping->rows, struct heat_row, key, access);
	struct heat *heat = grouping->state;
	u64 slot = slot_of(heat->nr_seen++), later = slot_of(heat->nr_seen + LOOKAHEAD);

	if (!row)
		return -ENOMEM;
	row->row.rank = key.all_objects;
	heat__cover(heat, access);

	__builtin_prefetch(&heat->points[later < MAX_POINTS ? later : 0]);
	if (slot < MAX_POINTS)
		heat->points[slot] = (struct point){ row, access->source, place, access->time };
	return 0;
}

static int add_virtual(struct grouping *grouping, const struct access *access)
{
	const struct place *place = &access->place;

	return add_point(grouping, (struct heat_key){ .object = place->object }, access,
			 place->object ? place->position : access->addr);
}

static int add_allocated(struct grouping *grouping, const struct access *access)
{
	/* So that these maps have the same time axis as those of the objects. */
	heat__cover(grouping->state, access);
	if (!access->block)
		return 0;
	return add_point(grouping, (struct heat_key){ .site = access->block->site }, access,
			 access->addr);
}

static int add_physical(struct grouping *grouping, const struct access *access)
{
	struct heat_key all = { .all_objects = true }, one = { .object = access->place.object };

	return add_point(grouping, all, access, access->phys) ?:
	       add_point(grouping, one, access, access->phys);
}

static int point__cmp(const void *first, const void *second)
{
	const struct point *a = first, *b = second;

	if (a->row != b->row)
		return a->row < b->row ? -1 : 1;
	if (a->source != b->source)
		return a->source < b->source ? -1 : 1;
	return (a->place > b->place) - (a->place < b->place);
}

static int finish(struct grouping *grouping)
{
	struct heat *heat = grouping->state;
	size_t nr = heat__nr_points(heat);

	/* Only now is the start of each object known. */
	for (struct point *point = heat->points; point < heat->points + nr; point++) {
		const struct object *object = point->row->key.object;

		if (object && !(grouping->view->needs & PERF_SAMPLE_PHYS_ADDR))
			point->place = object__offset(object, point->place);
	}
	qsort(heat->points, nr, sizeof(*heat->points), point__cmp);
	return 0;
}

/* The points of one map, in order of place. */
struct slice {
	const struct point *first, *end;
};

static struct slice heat__slice(const struct heat *heat, const struct entry *entry)
{
	const struct point lowest = {
		.row = entry__row(entry, struct heat_row),
		.source = entry->counts->source,
	};
	const struct point *last = heat->points + heat__nr_points(heat);
	struct slice slice = { heat->points, last };

	while (slice.first < slice.end) {
		const struct point *middle = slice.first + (slice.end - slice.first) / 2;

		if (point__cmp(middle, &lowest) < 0)
			slice.first = middle + 1;
		else
			slice.end = middle;
	}
	while (slice.end < last && slice.end->row == lowest.row &&
	       slice.end->source == lowest.source)
		slice.end++;
	return slice;
}

/* The finest bands that fit. Only those with samples count: memory is sparse. */
static unsigned int slice__band_shift(struct slice slice, size_t max_bands)
{
	unsigned int shift = 63;
	size_t splits[64] = {};
	size_t bands;

	/* Neighbours part as soon as bands are no larger than the top bit that differs. */
	for (const struct point *point = slice.first; point + 1 < slice.end; point++) {
		if (point[0].place != point[1].place)
			splits[__fls(point[0].place ^ point[1].place)]++;
	}
	bands = 1 + splits[shift];
	while (shift > MIN_BAND_SHIFT && bands + splits[shift - 1] <= max_bands)
		bands += splits[--shift];
	return shift;
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct heat *heat = grouping->state;
	const struct heat_key *key = &entry__row(entry, struct heat_row)->key;
	struct slice slice = heat__slice(heat, entry);
	int coarseness = slice.end - slice.first < MIN_FINE_POINTS ? 2 : 1;
	u64 column_ns = ((heat->last_time - heat->first_time) / NR_COLUMNS + 1) * coarseness;
	unsigned int shift = slice__band_shift(slice, MAX_BANDS / coarseness);
	struct value *bands;

	describe_object(out, key->object);
	value__text(out, "site", key->site ? key->site->label : NULL);
	value__flag(out, "all_objects", key->all_objects);
	value__count(out, "plotted", slice.end - slice.first);
	value__count(out, "start_ns", heat->first_time);
	value__count(out, "column_ns", column_ns);
	value__bytes(out, "band_size", 1ULL << shift);

	bands = value__list(out, "bands");
	for (const struct point *point = slice.first; point < slice.end;) {
		struct value *cells, *band = value__record(bands, NULL);
		u64 index = point->place >> shift;
		u32 counts[NR_COLUMNS] = {};

		for (; point < slice.end && point->place >> shift == index; point++)
			counts[(point->time - heat->first_time) / column_ns]++;
		value__hex(band, "start", index << shift);
		cells = value__list(band, "cells");
		for (int column = 0; column < NR_COLUMNS / coarseness; column++)
			value__count(cells, NULL, counts[column]);
	}
}

static const struct column columns[] = {
	COLUMN_SHARE, COLUMN_SAMPLES,
	COLUMN("band_size", "Band"),
	COLUMN_OBJECT,
	{}
};

static const struct view view_heat = {
	.name = "heat",
	.title = "Address over time",
	.columns = columns,
	.on_any_thread = true,
	.needs = PERF_SAMPLE_TIME,
	.row_type = ROW_TYPE(struct heat_row),
	.state_size = sizeof(struct heat),
	.start = start,
	.hash = hash,
	.add = add_virtual,
	.finish = finish,
	.describe = describe,
	.stop = stop,
};

static const struct view view_heat_alloc = {
	.name = "heat_alloc",
	.title = "Address over time, by allocation site",
	.if_empty = "No sample is in a known heap block. Record with: perf mem record --heap",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES,
		COLUMN("band_size", "Band"),
		COLUMN("site", "Allocated at"),
		{}
	},
	.on_any_thread = true,
	.needs = PERF_SAMPLE_TIME,
	.row_type = ROW_TYPE(struct heat_row),
	.state_size = sizeof(struct heat),
	.start = start,
	.add = add_allocated,
	.finish = finish,
	.describe = describe,
	.stop = stop,
};

static const struct view view_heat_phys = {
	.name = "heat_phys",
	.title = "Physical address over time",
	.columns = columns,
	.on_any_thread = true,
	.needs = PERF_SAMPLE_TIME | PERF_SAMPLE_PHYS_ADDR,
	.row_type = ROW_TYPE(struct heat_row),
	.state_size = sizeof(struct heat),
	.start = start,
	.hash = hash,
	.add = add_physical,
	.finish = finish,
	.describe = describe,
	.stop = stop,
};

REGISTER_VIEWS(by_heat, &view_heat, &view_heat_alloc, &view_heat_phys);
