/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_GRID_H
#define __PERF_MEMLOC_GRID_H

#include "memloc/output/output.h"

/* The width of the text report, which text__fit_to() takes from a terminal. */
extern size_t text_width;
void text__fit_to(FILE *out);

/* Sentences are hard to read in longer lines. A file or a pipe gets this width. */
#define TEXT_WIDTH	100

struct grid_column {
	size_t	width;
	bool	shown;
	bool	is_text;	/* so it is aligned left, and can be shortened */
};

/* Aligned columns of text. Measure all rows, fit the grid, then print them. */
struct grid {
	const struct column	*columns;
	struct grid_column	*layout;
	size_t			nr_columns;
	size_t			indent;
	int			error;
};

int grid__init(struct grid *grid, const struct column *columns, size_t indent);
void grid__measure(struct grid *grid, const struct value *row);
void grid__fit(struct grid *grid);
/* With a NULL @row, prints the headings. */
void grid__print(struct grid *grid, FILE *out, const struct value *row);
/* Returns the first error since grid__init(). */
int grid__exit(struct grid *grid);

#endif /* __PERF_MEMLOC_GRID_H */
