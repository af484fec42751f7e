/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TABLE_H
#define __PERF_MEMLOC_TABLE_H

/* All that the output formats see of an analysis. */

#include <stddef.h>
#include "memloc/views/value.h"

struct strbuf;

/**
 * struct column - A field that is worth a column where room is short.
 * @path: The field, as value__find() takes it. An array of columns ends with NULL here.
 * @heading: What to print above it.
 * @unknown: What to print for no value. If NULL, a column with no value at all is hidden.
 */
struct column {
	const char	*path;
	const char	*heading;
	const char	*unknown;
};

/**
 * struct section - The rows of one event, the most samples first.
 * @event: The event's name.
 * @first: The index of the first row in the table.
 * @nr_rows: How many rows there are.
 */
struct section {
	const char	*event;
	size_t		first, nr_rows;
};

/**
 * struct table - The rows of one view, in no format yet.
 * @name: Its key in JSON, which for most is what --by takes.
 * @title: Its heading.
 * @if_empty: A sentence to show instead of no rows.
 * @columns: The fields to show as text.
 * @detail: The name of a list in each row to show below that row, or NULL. In text,
 *	"" shows more of the row's own fields there.
 * @detail_columns: The fields to show of that list's items.
 * @is_listing: Whether the items are what matters: text shows all, and each row's "advice".
 * @is_source: Whether the rows are lines of source: text has blanks where they have no samples.
 * @leads: Whether a summary shows it before the others.
 * @sections: One for each event that has rows. Events are never added up.
 * @nr_sections: How many sections there are.
 * @nr_rows: How many rows there are in all.
 * @row: Makes a row, which the caller deletes. All rows have the same fields.
 *	It returns NULL if memory runs out.
 * @identify: Appends what names a row in other runs and builds too. It returns 0,
 *	-ENOMEM, or -ENOENT if nothing does. Rows of one name are one thing to a user.
 * @object_id: Gives a row's field of that name, or 0, without making the row. May be NULL.
 * @priv: What the functions work from.
 */
struct table {
	const char		*name;
	const char		*title;
	const char		*if_empty;
	const struct column	*columns;
	const char		*detail;
	const struct column	*detail_columns;
	bool			is_listing, is_source;
	bool			leads;
	struct section		*sections;
	size_t			nr_sections;
	size_t			nr_rows;
	struct value		*(*row)(const struct table *table, size_t index);
	int			(*identify)(const struct table *table, size_t index,
					    struct strbuf *name);
	u64			(*object_id)(const struct table *table, size_t index);
	const void		*priv;
};

/**
 * struct report - The result of an analysis.
 * @name: The name of the view, or "summary".
 * @summary: The totals, and the lists of sentences "findings" and "notes".
 * @overview: The totals in words: a text for each label.
 * @closing: More such texts, to come after the tables, or NULL.
 * @cube: For the HTML page, the samples by data, code and time; see report/cube.h. Or NULL.
 * @is_brief: Whether text leaves out the tables, and the accounting that changes no answer.
 * @tables: The tables, the main one first.
 * @nr_tables: How many tables there are.
 */
struct report {
	const char		*name;
	struct value		*summary;
	struct value		*overview;
	struct value		*closing;
	struct value		*cube;
	bool			is_brief;
	const struct table	**tables;
	size_t			nr_tables;
};

#endif /* __PERF_MEMLOC_TABLE_H */
