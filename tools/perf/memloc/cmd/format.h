/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FORMAT_H
#define __PERF_MEMLOC_FORMAT_H

/* The options that say how and where a report is written. These functions print their errors. */

#include <stdio.h>
#include "memloc/views/table.h"

/* What a format shows of a recording. */
enum format_content {
	FORMAT_AS_ASKED,	/* the summary, or one view */
	FORMAT_ALL_VIEWS,
	FORMAT_STACKS,		/* every sample, with its stack and its data */
};

/**
 * struct format - A way to write a report.
 * @name: What --format takes. A file with this as its extension gets the format too.
 * @ending: Another usual end of such a file's name, or NULL.
 * @write: Writes it. It is NULL if perf was built without @needs.
 * @needs: The library that it needs and its packages, or NULL.
 * @content: What it shows.
 * @top: How many rows it shows of a view by default, or 0 for all.
 * @top_in_summary: The same for the tables of a summary.
 * @binary: Whether it is unfit for a terminal.
 */
struct format {
	const char		*name, *ending;
	int			(*write)(FILE *out, const struct report *report, size_t top);
	const char		*needs;
	enum format_content	content;
	size_t			top, top_in_summary;
	bool			binary;
};

/**
 * struct output_options - How and where to write.
 * @format_name: --format as it was typed, or NULL.
 * @top_text: --top as it was typed, or NULL.
 * @path: The file to write, or NULL for the standard output.
 * @format: The format, after output_options__check().
 * @top: The most rows to show of each event, after output_options__check().
 */
struct output_options {
	const char		*format_name, *top_text, *path;
	const struct format	*format;
	size_t			top;
};

int output_options__check(struct output_options *options, bool is_summary);
/* Fails if writing would replace the recording at @input. */
int output_options__spare(const struct output_options *options, const char *input);
/* Fails if the file cannot be written, which is best known before long work. */
int output_options__try(const struct output_options *options);
int output_options__write(const struct output_options *options, const struct report *report);

/* Prints a line that has users' text in it to the standard error. */
void print_escaped(const char *text);

#endif /* __PERF_MEMLOC_FORMAT_H */
