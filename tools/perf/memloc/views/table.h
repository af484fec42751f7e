/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TABLE_H
#define __PERF_MEMLOC_TABLE_H

/* All that the output formats see of an analysis. */

#include <stddef.h>
#include "memloc/views/value.h"

/* A field that is worth a column where room is short. Arrays end with an empty one. */
struct column {
	const char	*path;		/* for value__find() */
	const char	*heading;
	const char	*unknown;	/* for no value; if NULL, an empty column is hidden */
};

/* The rows of one event, the most samples first. Events are never added up. */
struct section {
	const char	*event;
	size_t		first, nr_rows;
};

struct table {
	const char		*name;
	const char		*title;
	const char		*if_empty;	/* a sentence to show instead of no rows */
	const struct column	*columns;
	const char		*detail;	/* a list in each row to show below it, or NULL */
	const struct column	*detail_columns;
	struct section		*sections;
	size_t			nr_sections;
	size_t			nr_rows;
	/* Rows are made on demand; all have the same fields. NULL if memory runs out. */
	struct value		*(*row)(const struct table *table, size_t index);
	const void		*priv;
};

#define REPORT_MAX_TABLES	16

struct report {
	const char		*name;		/* the view, or "summary" */
	struct value		*summary;	/* with the sentences "findings" and "notes" */
	struct value		*overview;	/* the summary in words: a text for each label */
	const struct table	*tables[REPORT_MAX_TABLES];	/* the main one first */
	size_t			nr_tables;
};

#endif /* __PERF_MEMLOC_TABLE_H */
