// SPDX-License-Identifier: GPL-2.0
/* For each subject of the cube, maps of its addresses over time, with the line of each cell. */
#include <stdlib.h>
#include "util/strbuf.h"
#include "memloc/report/cube_parts.h"

#define MAX_MAPS	48
#define FINE_BANDS	64
#define COARSE_BANDS	32

enum { VIRTUAL, PHYSICAL, NR_AXES };

/* @line leads by @votes, in Boyer and Moore's majority vote. */
struct heat_cell {
	u32	points, votes;
	int	line;
};

struct heat_map {
	u64			nr_points;
	struct bands		bands;
	struct heat_cell	cells[FINE_BANDS][MAX_COLUMNS];
};

/* The map of all physical memory, and then one for each subject. */
struct heat_maps {
	struct heat_map	all;
	struct heat_map	of[MAX_MAPS][NR_AXES];
};

enum pass { COUNT_POINTS, FIND_BANDS, FILL_CELLS, NR_PASSES };

static __always_inline void heat_map__add(struct heat_map *map, enum pass pass, u64 place,
					  size_t column, int line)
{
	struct heat_cell *cell;

	if (place == NO_POSITION)
		return;
	if (pass == COUNT_POINTS) {
		map->nr_points++;
		map->bands.shift = MIN_BAND_SHIFT;
	} else if (pass == FIND_BANDS) {
		bands__add(&map->bands, place,
			   map->nr_points < MIN_FINE_POINTS ? COARSE_BANDS : FINE_BANDS);
	} else {
		cell = &map->cells[bands__find(&map->bands, place)][column];
		cell->points++;
		cell->line = cell->votes ? cell->line : line;
		cell->votes += cell->line == line ? 1 : -1;
	}
}

static void heat_maps__add(struct heat_maps *maps, enum pass pass, const struct use_point *point,
			   const struct columns *columns)
{
	const struct use_row *use = point->use;
	const struct object *object = use->key.site->key.object;
	size_t column = pass == FILL_CELLS ? columns__find(columns, point->time) : 0;
	u64 place = point->position, subjects = use->subjects.pooled;

	/* Data on the heap can lie in many objects. */
	if (object && place != NO_POSITION && !object__is_heap(object))
		place = object__offset(object, place);
	if (use->subjects.data >= 0 && use->subjects.data < MAX_MAPS)
		subjects |= BIT_ULL(use->subjects.data);
	heat_map__add(&maps->all, pass, point->phys, column, use->line);
	for (; subjects; subjects &= subjects - 1) {
		struct heat_map *pair = maps->of[__builtin_ctzll(subjects)];

		heat_map__add(&pair[VIRTUAL], pass, place, column, use->line);
		heat_map__add(&pair[PHYSICAL], pass, point->phys, column, use->line);
	}
}

/* A band's cells are one text, such as "3:0,,1:7": the points of each, and its line. */
static void heat_map__describe(const struct heat_map *map, const struct columns *columns,
			       struct value *parent, const char *key, size_t *room)
{
	struct strbuf cells = STRBUF_INIT;
	struct value *out, *list;

	if (!map->nr_points || !*room)
		return;
	out = value__record(parent, key);
	value__count(out, "band_size", 1ULL << map->bands.shift);
	list = value__list(out, "bands");
	for (size_t i = 0; i < map->bands.nr; i++) {
		struct value *band = value__record(list, NULL);
		int err = strbuf_setlen(&cells, 0);

		for (size_t x = 0; x < columns->nr && !err; x++) {
			const struct heat_cell *cell = &map->cells[i][x];

			if (cell->points)
				err = strbuf_addf(&cells, "%u:%d", cell->points, cell->line);
			err = err ?: strbuf_addch(&cells, ',');
		}
		value__hex(band, "start", map->bands.numbers[i] << map->bands.shift);
		value__text(band, "cells", value__require(band, err ? NULL : cells.buf));
	}
	strbuf_release(&cells);
	*room -= min(*room, out ? value__page_size(out) : 0);
}

void cube__add_heat(const struct cube *cube, struct value *subjects, size_t room)
{
	const struct use_state *state = cube->uses->state;
	const struct columns *columns = cube->columns;
	struct heat_maps *maps = value__require(cube->out, calloc(1, sizeof(*maps)));
	struct value *subject = subjects ? subjects->first : NULL;

	if (!maps)
		return;
	for (enum pass pass = COUNT_POINTS; pass < NR_PASSES; pass++) {
		use_state__for_each_point(point, state) {
			if (point->use->row.counts.source == cube->source)
				heat_maps__add(maps, pass, point, columns);
		}
	}
	heat_map__describe(&maps->all, columns, cube->out, "physical_heat", &room);
	for (int i = 0; i < MAX_MAPS && subject; i++, subject = subject->next) {
		heat_map__describe(&maps->of[i][VIRTUAL], columns, subject, "heat", &room);
		heat_map__describe(&maps->of[i][PHYSICAL], columns, subject, "physical_heat",
				   &room);
	}
	free(maps);
}
