// SPDX-License-Identifier: GPL-2.0
/*
 * Heat maps of address over time. Neither axis is known until the recording
 * ends, nor which objects matter. So keep a uniform random selection of the
 * samples, of a fixed size, and sort those into cells afterwards.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/aggregate/arena.h"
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
	const struct heat_point		*points;	/* at the end, a list */
};

struct heat_point {
	union {
		struct heat_row		*row;
		const struct heat_point	*next;		/* at the end, of the same row */
	};
	const struct source		*source;
	u64				place;
	u64				time;
};

struct heat {
	struct heat_point	*points;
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
	heat->points = arena__alloc(MAX_POINTS * sizeof(*heat->points));
	return heat->points ? 0 : -ENOMEM;
}

static void stop(struct grouping *grouping)
{
	arena__free(((struct heat *)grouping->state)->points,
		    MAX_POINTS * sizeof(struct heat_point));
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
	u64 slot = slot_of(heat->nr_seen++);

	if (!row)
		return -ENOMEM;
	row->row.rank = key.all_objects;
	heat__cover(heat, access);

	if (slot < MAX_POINTS)
		heat->points[slot] =
			(struct heat_point){ { row }, access->source, place, access->time };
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
	if (!access->block.site)
		return 0;
	return add_point(grouping, (struct heat_key){ .site = access->block.site }, access,
			 access->addr);
}

static int add_physical(struct grouping *grouping, const struct access *access)
{
	struct heat_key all = { .all_objects = true }, one = { .object = access->place.object };

	return add_point(grouping, all, access, access->phys) ?:
	       add_point(grouping, one, access, access->phys);
}

static int finish(struct grouping *grouping)
{
	struct heat *heat = grouping->state;
	size_t nr = heat__nr_points(heat);

	for (struct heat_point *point = heat->points; point < heat->points + nr; point++) {
		struct heat_row *row = point->row;

		/* Only now is the start of each object known. */
		if (row->key.object && !(grouping->view->needs & PERF_SAMPLE_PHYS_ADDR))
			point->place = object__offset(row->key.object, point->place);
		point->next = row->points;
		row->points = point;
	}
	return 0;
}

/* The first point from @point on that the event of @entry saw, or NULL. */
static const struct heat_point *point_of(const struct entry *entry, const struct heat_point *point)
{
	while (point && point->source != entry->counts->source)
		point = point->next;
	return point;
}

static const struct heat_point *first_point(const struct entry *entry)
{
	return point_of(entry, entry__row(entry, struct heat_row)->points);
}

#define for_each_point(pos, entry)                                   \
	for (const struct heat_point *pos = first_point(entry); pos; \
	     pos = point_of(entry, pos->next))

/**
 * struct bands - The lines of one map. Only those with samples count: memory is sparse.
 * @shift: A band has 2 to this power bytes.
 * @nr: How many bands there are.
 * @numbers: The place of each, shifted by @shift, in rising order.
 */
struct bands {
	unsigned int	shift;
	size_t		nr;
	u64		numbers[MAX_BANDS + 1];
};

/* The index of the band of @place, or where that belongs. */
static size_t bands__find(const struct bands *bands, u64 place)
{
	u64 number = place >> bands->shift;
	size_t at = 0, left = bands->nr;

	/* Which half it is in cannot be guessed, so do not branch on that. */
	for (; left > 1; left -= left / 2)
		at += (bands->numbers[at + left / 2 - 1] < number) * (left / 2);
	return at + (left && bands->numbers[at] < number);
}

static void bands__double(struct bands *bands)
{
	size_t kept = 0;

	for (size_t i = 0; i < bands->nr; i++) {
		u64 number = bands->numbers[i] / 2;

		if (!kept || bands->numbers[kept - 1] != number)
			bands->numbers[kept++] = number;
	}
	bands->nr = kept;
	bands->shift++;
}

/* Keeps the finest bands of which there are at most @max_bands. */
static void bands__add(struct bands *bands, u64 place, size_t max_bands)
{
	size_t at = bands__find(bands, place);
	u64 *number = &bands->numbers[at];

	if (at < bands->nr && *number == place >> bands->shift)
		return;
	memmove(number + 1, number, (bands->nr++ - at) * sizeof(*number));
	*number = place >> bands->shift;
	while (bands->nr > max_bands)
		bands__double(bands);
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct heat *heat = grouping->state;
	const struct heat_key *key = &entry__row(entry, struct heat_row)->key;
	struct bands bands = { .shift = MIN_BAND_SHIFT };
	u32 counts[MAX_BANDS][NR_COLUMNS] = {};
	u64 plotted = 0, column_ns;
	struct value *list;
	int coarseness;

	for_each_point(point, entry) {
		if (++plotted == MIN_FINE_POINTS)
			break;
	}
	coarseness = plotted < MIN_FINE_POINTS ? 2 : 1;
	column_ns = ((heat->last_time - heat->first_time) / NR_COLUMNS + 1) * coarseness;
	for_each_point(point, entry)
		bands__add(&bands, point->place, MAX_BANDS / coarseness);
	plotted = 0;
	for_each_point(point, entry) {
		u64 column = (point->time - heat->first_time) / column_ns;

		counts[bands__find(&bands, point->place)][column]++;
		plotted++;
	}

	describe_object(out, key->object);
	value__text(out, "site", key->site ? key->site->label : NULL);
	value__flag(out, "all_objects", key->all_objects);
	value__count(out, "plotted", plotted);
	value__count(out, "start_ns", heat->first_time);
	value__count(out, "column_ns", column_ns);
	value__bytes(out, "band_size", 1ULL << bands.shift);

	list = value__list(out, "bands");
	for (size_t i = 0; i < bands.nr; i++) {
		struct value *cells, *band = value__record(list, NULL);

		value__hex(band, "start", bands.numbers[i] << bands.shift);
		cells = value__list(band, "cells");
		for (int column = 0; column < NR_COLUMNS / coarseness; column++)
			value__count(cells, NULL, counts[i][column]);
	}
}

static const struct column columns[] = {
	COLUMN_SHARE, COLUMN_SAMPLES,
	COLUMN("band_size", "Band"),
	COLUMN_OBJECT,
	{}
};

static const struct view view_heat = {
	.table.name = "heat",
	.table.title = "Address over time",
	.table.columns = columns,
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
	.table.name = "heat_alloc",
	.table.title = "Address over time, by allocation site",
	.table.if_empty = "No sample is in a known heap block. Record with: perf mem record --heap",
	.table.columns = (const struct column[]){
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
	.table.name = "heat_phys",
	.table.title = "Physical address over time",
	.table.columns = columns,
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
