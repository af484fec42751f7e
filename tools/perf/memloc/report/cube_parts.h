/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CUBE_PARTS_H
#define __PERF_MEMLOC_CUBE_PARTS_H

#include "util/hashmap.h"
#include "memloc/findings/inquiry.h"
#include "memloc/views/uses.h"

/* A phase has whole columns, so there can be a few more than NR_COLUMNS. */
#define MAX_COLUMNS	160
/* In place of an index, for what is unknown or found no room. */
#define NO_INDEX	(-1)

/* The time axis. Column i lasts from @edges[i] until @edges[i + 1], and lies in @phases[i]. */
struct columns {
	size_t	nr;
	u64	edges[MAX_COLUMNS + 1];
	u8	phases[MAX_COLUMNS];
};

static inline size_t columns__find(const struct columns *columns, u64 time)
{
	size_t at = 0;

	for (size_t left = columns->nr; left > 1; left -= left / 2)
		at += (columns->edges[at + left / 2] <= time) * (left / 2);
	return at;
}

/**
 * struct cube - One event on its way into the cube.
 * @inquiry: What has made the findings.
 * @uses: The grouping of view_uses.
 * @section: The event's rows in that, the largest first.
 * @source: The event.
 * @parts: How many events share the room.
 * @columns: The time axis.
 * @out: The event's record.
 * @subjects: Rows of struct subject.
 * @subject_of: The data structure of each access site.
 */
struct cube {
	struct inquiry		*inquiry;
	const struct grouping	*uses;
	const struct section	*section;
	const struct source	*source;
	size_t			parts;
	const struct columns	*columns;
	struct value		*out;
	struct rows		subjects;
	struct hashmap		subject_of;
};

static inline struct use_row *cube__use(const struct cube *cube, size_t index)
{
	return entry__row(&cube->uses->entries[cube->section->first + index], struct use_row);
}

/* A list of records, each of which is found by a number that stands for it. */
struct dimension {
	struct value	*list;
	struct hashmap	index;
};

/**
 * struct cube_names - The dimensions that name the code and the fields of one event.
 * @lines: Lines of source, as the summary's table of code groups them.
 * @functions: Functions.
 * @fields: Members of structs, and the reasons for having none.
 * @calls: The tree of calls. Each node is its caller and its function.
 * @callers: For each of those nodes, the index of its caller.
 * @nr_callers: How many of those there is room for.
 * @stacks: The index in @calls of each call stack.
 * @texts: For each line, what it takes to add its text.
 * @nr_texts: How many of those there is room for.
 * @room: How many bytes the dimensions may still take.
 */
struct cube_names {
	struct dimension	lines, functions, fields, calls;
	int			*callers;
	size_t			nr_callers;
	struct hashmap		stacks;
	struct line_text	*texts;
	size_t			nr_texts;
	size_t			room;
};

/* cube_names.c. These return an index. If memory runs out, that shows in the tree of @out. */
void cube_names__init(struct cube_names *names, struct value *out, size_t room);
/* The line of @use. @caller gets the user's line that led there, if that is another. */
int cube_names__line(struct cube_names *names, const struct use_row *use, int *caller);
int cube_names__function(struct cube_names *names, const struct use_row *use);
int cube_names__field(struct cube_names *names, const struct field *field);
int cube_names__call(struct cube_names *names, const struct call_stack *stack);
/* Adds their text to the user's lines that have at least @period. */
void cube_names__add_texts(struct cube_names *names, const struct analysis_options *options,
			   double period, struct value *notes);
void cube_names__exit(struct cube_names *names);

/* At least as many bytes as @value takes in the page. */
size_t value__page_size(const struct value *value);

/* cube_facts.c: adds the dimensions and the facts, once each use knows its subjects. */
void cube__add_facts(const struct cube *cube, struct value *notes);
/* cube_heat.c: adds maps to the event, and to the first of its @subjects, while @room lasts. */
void cube__add_heat(const struct cube *cube, struct value *subjects, size_t room);

#endif /* __PERF_MEMLOC_CUBE_PARTS_H */
