/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_GRID_H
#define __PERF_MEMLOC_GRID_H

#include "util/hashmap.h"
#include "memloc/output/output.h"

/* The width of the text report, which text__fit_to() takes from a terminal. */
extern size_t text_width;
void text__fit_to(FILE *out);

/* Sentences are hard to read in longer lines. A file or a pipe gets this width. */
#define TEXT_WIDTH	100

#define LABEL_WIDTH	13

/* Prints @label, and from column @indent on @text, broken at spaces. */
int text__paragraph(FILE *out, const char *label, int indent, const char *text);

/* text_findings.c: the findings of a summary, and the whole of a brief one. */
int text__findings(FILE *out, const struct report *report);
/* The overview up to the account of the samples, and what changes the answer of that. */
int text__essentials(FILE *out, const struct report *report);
int text__brief(FILE *out, const struct report *report);

struct grid_column {
	size_t	width;
	bool	shown;
	bool	is_text;	/* so it is aligned left */
	bool	is_below;	/* so it is not shown as a column, but gets a line of its own */
};

/*
 * Aligned columns of text. Measure all rows, fit the grid, then print them. No text is cut:
 * minor columns are left out, and what still does not fit goes on in the next line.
 */
struct grid {
	const struct column	*columns;
	struct grid_column	*layout;
	size_t			nr_columns;
	size_t			indent;
	bool			is_source;	/* so a row with no samples has only its text */
	bool			names_rows;	/* so no two may print alike */
	struct hashmap		printed;	/* how often each row's names have, by hash */
	int			error;
};

/* Appends @value as a cell shows it. With @whole, a name is not given in its short form. */
int value__format(struct strbuf *cell, const struct value *value, bool whole);

int grid__init(struct grid *grid, const struct column *columns, size_t indent);
void grid__measure(struct grid *grid, const struct value *row);
void grid__fit(struct grid *grid);
/* With a NULL @row, prints the headings. */
void grid__print(struct grid *grid, FILE *out, const struct value *row);
/* Returns the first error since grid__init(). */
int grid__exit(struct grid *grid);

#endif /* __PERF_MEMLOC_GRID_H */
