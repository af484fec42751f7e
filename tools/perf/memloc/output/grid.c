// SPDX-License-Identifier: GPL-2.0
/* Lays rows out in columns that fit the width of the text report. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <linux/kernel.h>
#include "util/strbuf.h"
#include "memloc/names/shorten.h"
#include "memloc/output/grid.h"

#define GAP		2
#define MIN_TEXT_WIDTH	8
#define ELLIPSIS	".."
/* What the last column and other texts keep, while whole columns can go instead. */
#define MIN_NAME_WIDTH	20
#define MIN_WORD_WIDTH	(text_width < TEXT_WIDTH ? MIN_TEXT_WIDTH : 14)
#define MIN_TERMINAL	48

size_t text_width = TEXT_WIDTH;

void text__fit_to(FILE *out)
{
	struct winsize size;

	if (!ioctl(fileno(out), TIOCGWINSZ, &size) && size.ws_col)
		text_width = max_t(size_t, size.ws_col, MIN_TERMINAL);
}

static int add_bytes(struct strbuf *cell, u64 bytes)
{
	const char *unit = "BKMGTPE";
	double size = bytes;

	for (; size >= 1024; size /= 1024)
		unit++;
	return strbuf_addf(cell, "%.*f%c", size < 10 && size != (int)size, size, *unit);
}

static int add_value(struct strbuf *cell, const struct value *value)
{
	switch (value->type) {
	case VALUE_FLAG:
		return strbuf_addstr(cell, value->number ? "yes" : "no");
	case VALUE_COUNT:
		return strbuf_addf(cell, "%" PRIu64, value->number);
	case VALUE_BYTES:
		return add_bytes(cell, value->number);
	case VALUE_HEX:
		return strbuf_addf(cell, "0x%" PRIx64, value->number);
	case VALUE_REAL:
		return strbuf_addf(cell, "%.1f", value->real);
	case VALUE_PERCENT:
		return strbuf_addf(cell, value->real < 0.1 && value->real > 0 ? "%.1g%%" : "%.1f%%",
				   value->real);
	case VALUE_SECONDS:
		if (value->with_unit)
			return strbuf_addstr(cell, duration(value->real * 1e9).text);
		return strbuf_addf(cell, "%.*f", seconds__decimals(value->real), value->real);
	case VALUE_TEXT:
		return text__escape(cell, value->label ?: value->text, ESCAPE_CONTROLS);
	case VALUE_LIST:
		if (!value->first)
			return strbuf_addstr(cell, "-");
		return add_value(cell, value->first) ?: value->number == 1 ? 0 :
		       strbuf_addf(cell, " +%" PRIu64, value->number - 1);
	case VALUE_RECORD:
	case VALUE_UNKNOWN:
	default:
		return strbuf_addstr(cell, "-");
	}
}

/* Puts a cell's text in @cell, and returns its value if it has one. */
static const struct value *grid__cell(struct grid *grid, size_t i, const struct value *row,
				      struct strbuf *cell)
{
	const struct column *column = &grid->columns[i];
	const struct value *value = value__find(row, column->path);

	if (strbuf_setlen(cell, 0) ||
	    (value ? add_value(cell, value) :
		     strbuf_addstr(cell, row ? column->unknown ?: "-" : column->heading)))
		grid->error = -ENOMEM;
	return value;
}

int grid__init(struct grid *grid, const struct column *columns, size_t indent)
{
	*grid = (struct grid){ .columns = columns, .indent = indent };
	while (columns && columns[grid->nr_columns].path)
		grid->nr_columns++;
	grid->layout = calloc(grid->nr_columns + 1, sizeof(*grid->layout));
	if (!grid->layout)
		return grid->error = -ENOMEM;
	for (size_t i = 0; i < grid->nr_columns; i++)
		grid->layout[i].width = strlen(columns[i].heading);
	return 0;
}

int grid__exit(struct grid *grid)
{
	free(grid->layout);
	return grid->error;
}

void grid__measure(struct grid *grid, const struct value *row)
{
	struct strbuf cell = STRBUF_INIT;

	for (size_t i = 0; i < grid->nr_columns; i++) {
		const struct value *value = grid__cell(grid, i, row, &cell);
		struct grid_column *layout = &grid->layout[i];

		layout->width = max(layout->width, text__width(cell.buf));
		if (value && value->type == VALUE_LIST)
			value = value->first;
		/* Few programs have page faults to speak of. */
		if (value && !strcmp(grid->columns[i].path, "fault_percent") && value->real < 0.5)
			continue;
		if (value || grid->columns[i].unknown) {
			layout->shown = true;
			layout->is_text |= !value || value->type == VALUE_TEXT;
		}
	}
	strbuf_release(&cell);
}

static size_t grid__least_width(const struct grid *grid)
{
	size_t total = grid->indent;

	for (size_t i = 0; i < grid->nr_columns; i++) {
		const struct grid_column *layout = &grid->layout[i];
		size_t least = i + 1 < grid->nr_columns ? MIN_WORD_WIDTH : MIN_NAME_WIDTH;

		if (!layout->is_text || layout->width < least)
			least = layout->width;
		if (layout->shown)
			total += least + GAP;
	}
	return total - GAP;
}

/* Hides the columns that say least, and then others from the right, until the rest can fit. */
static void grid__thin_out(struct grid *grid)
{
	static const char * const minor[] = {
		"samples", "writers", "readers", "pid", "comm", "processes", "page_size", "seconds",
		"old_source", "change_seconds", "binary", "change_percent",
	};

	for (size_t next = 0; next < ARRAY_SIZE(minor); next++) {
		for (size_t i = 1; i + 1 < grid->nr_columns; i++) {
			if (!strcmp(grid->columns[i].path, minor[next]) &&
			    grid__least_width(grid) > text_width)
				grid->layout[i].shown = false;
		}
	}
	for (size_t i = grid->nr_columns; i > 2 && grid__least_width(grid) > text_width; i--)
		grid->layout[i - 2].shown = false;
}

void grid__fit(struct grid *grid)
{
	grid__thin_out(grid);
	for (;;) {
		struct grid_column *widest = NULL;
		size_t total = grid->indent, most = 0;

		for (size_t i = 0; i < grid->nr_columns; i++) {
			struct grid_column *layout = &grid->layout[i];
			/* The last column says what the row is about, so it yields last. */
			size_t bulk = layout->width * (i + 1 < grid->nr_columns ? 3 : 2);

			if (!layout->shown)
				continue;
			total += layout->width + GAP;
			if (layout->is_text && layout->width > MIN_TEXT_WIDTH && bulk > most) {
				widest = layout;
				most = bulk;
			}
		}
		if (total <= text_width + GAP || !widest)
			return;
		widest->width--;
	}
}

/* Returns the columns that it took. A path keeps its end, any other text its start. */
static size_t print_shortened(FILE *out, const char *text, size_t width)
{
	size_t keep = width - strlen(ELLIPSIS), full = text__width(text);
	const char *end;

	if (full <= width) {
		fputs(text, out);
		return full;
	}
	if (*text != '/' || text[1] == '*') {
		end = text + text__prefix(text, keep);
		fprintf(out, "%.*s" ELLIPSIS, (int)(end - text), text);
		return full - text__width(end) + strlen(ELLIPSIS);
	}
	end = text + text__prefix(text, full - keep);
	/* A character of two columns lay across the cut. */
	if (text__width(end) > keep)
		end += text__prefix(end, 2);
	fprintf(out, ELLIPSIS "%s", end);
	return text__width(end) + strlen(ELLIPSIS);
}

static int fit_name(struct strbuf *cell, size_t width)
{
	char *name;
	int err;

	if (text__width(cell->buf) <= width)
		return 0;
	name = name__fit(cell->buf, width);
	err = name ? strbuf_setlen(cell, 0) ?: strbuf_addstr(cell, name) : -ENOMEM;
	free(name);
	return err;
}

void grid__print(struct grid *grid, FILE *out, const struct value *row)
{
	struct strbuf cell = STRBUF_INIT;
	size_t blanks = grid->indent;

	for (size_t i = 0; i < grid->nr_columns; i++) {
		const struct grid_column *layout = &grid->layout[i];
		const struct value *value;

		if (!layout->shown)
			continue;
		value = grid__cell(grid, i, row, &cell);
		if (value && value->is_name && fit_name(&cell, layout->width))
			grid->error = -ENOMEM;
		if (layout->is_text) {
			fprintf(out, "%*s", (int)blanks, "");
			blanks = layout->width + GAP;
			blanks -= print_shortened(out, cell.buf, layout->width);
		} else {
			fprintf(out, "%*s", (int)(blanks + layout->width), cell.buf);
			blanks = GAP;
		}
	}
	fputc('\n', out);
	strbuf_release(&cell);
}
