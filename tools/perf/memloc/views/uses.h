/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_USES_H
#define __PERF_MEMLOC_USES_H

#include "memloc/estimate/access_site.h"
#include "memloc/views/heat_map.h"
#include "memloc/views/view.h"

/**
 * struct use_row - The samples of one access site that have one field and one call stack.
 * @row: How many they are.
 * @key: The three. A rare stack that found no room is NULL.
 * @subjects: For the cube, its data structure and a bit for each pooled finding that it is in.
 * @line: For the cube, its line of source.
 * @facts: For the cube, the fact that has it by its line, and the one that has it by its stack.
 */
struct use_row {
	struct row				row;
	struct use_row_key {
		const struct access_site	*site;
		const struct field		*field;
		const struct call_stack		*stack;
	}					key;
	struct use_subjects {
		s16				data;
		u16				pooled;
	}					subjects;
	int					line;
	struct cube_fact			*facts[2];
};

/* One sample. @position is as in struct place. It and @phys are NO_POSITION if unknown. */
struct use_point {
	const struct use_row	*use;
	u64			time, position, phys;
};

#define NO_POSITION	(~0ULL)

/**
 * struct use_state - The state of view_uses.
 * @points: A uniform random selection of the samples.
 * @nr_seen: How many samples it was taken from.
 * @first_time: The time of the first sample.
 * @last_time: That of the last.
 * @own_sites: Access sites with no estimates, for the events that have none otherwise.
 */
struct use_state {
	struct use_point	*points;
	u64			nr_seen;
	u64			first_time, last_time;
	struct rows		own_sites;
};

#define use_state__for_each_point(pos, state)					\
	for (const struct use_point *pos = (state)->points;			\
	     pos < (state)->points + min_t(u64, (state)->nr_seen, MAX_POINTS); pos++)

/* What the cube is made from. It has no table. */
extern const struct view view_uses;

#endif /* __PERF_MEMLOC_USES_H */
