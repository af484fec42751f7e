// SPDX-License-Identifier: GPL-2.0
/* --by heat and its kin: maps of address over time. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/aggregate/arena.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/heat_map.h"
#include "memloc/views/view.h"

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

static u64 hash(const struct grouping *grouping __maybe_unused, const struct access *access)
{
	return key__hash_of((struct heat_key){ .object = access->place.object });
}

static int add_point(struct grouping *grouping, struct heat_key key, const struct access *access,
		     u64 place)
{
	struct heat_row *row = rows__count(&grouping->rows, struct heat_row, key, access);
	struct heat *heat = grouping->state;
	u64 slot = reservoir_slot(heat->nr_seen++);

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
	.in_cube = true,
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
	.in_cube = true,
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
	.in_cube = true,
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
