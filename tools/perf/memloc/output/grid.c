// SPDX-License-Identifier: GPL-2.0
/* Lays rows out in columns that fit the width of the text report. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <linux/kernel.h>
#include "util/strbuf.h"
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/output/grid.h"
#include "memloc/views/describe_alloc.h"

#define GAP		2
/* A longer text moves the columns after it, and does not widen its own. */
#define MAX_COLUMN	44
/* The last column needs this much room, before minor ones are worth theirs. */
#define MIN_LAST	28
#define MIN_SOURCE	56
#define WRAP_INDENT	4
#define MIN_TERMINAL	48

size_t text_width = TEXT_WIDTH;

void text__fit_to(FILE *out)
{
	struct winsize size;

	if (!ioctl(fileno(out), TIOCGWINSZ, &size) && size.ws_col)
		text_width = max_t(size_t, size.ws_col, MIN_TERMINAL);
}

int value__format(struct strbuf *cell, const struct value *value, bool whole)
{
	switch (value->type) {
	case VALUE_FLAG:
		return strbuf_addstr(cell, value->number ? "yes" : "no");
	case VALUE_COUNT:
		return strbuf_addf(cell, "%" PRIu64, value->number);
	case VALUE_BYTES:
		return strbuf_addf(cell, "%s%s", amount_words(value->number, 1024).text,
				   value->number < 1024 ? "B" : "");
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
		return text__escape(cell, whole ? value->text : value->label ?: value->text,
				    strcmp(value->key ?: "", "text") ? ESCAPE_CONTROLS :
								       ESCAPE_CONTROLS_BUT_TABS);
	case VALUE_LIST:
		if (!value->first)
			return strbuf_addstr(cell, "-");
		return value__format(cell, value->first, whole) ?: value->number == 1 ? 0 :
		       strbuf_addf(cell, " +%" PRIu64, value->number - 1);
	case VALUE_RECORD:
	case VALUE_UNKNOWN:
	default:
		return strbuf_addstr(cell, "-");
	}
}

/* Puts a cell's text in @cell, and returns its value if it has one. */
static const struct value *grid__cell(struct grid *grid, size_t i, const struct value *row,
				      bool whole, struct strbuf *cell)
{
	const struct column *column = &grid->columns[i];
	const struct value *value = value__find(row, column->path);
	bool is_blank = row && grid->is_source && (!value || (value->type != VALUE_TEXT &&
				!value__find(row, "samples")->number));

	if (strbuf_setlen(cell, 0) ||
	    (is_blank ? 0 : value ? value__format(cell, value, whole) :
		     strbuf_addstr(cell, row ? column->unknown ?: "-" : column->heading)))
		grid->error = -ENOMEM;
	return value;
}

int grid__init(struct grid *grid, const struct column *columns, size_t indent)
{
	*grid = (struct grid){ .columns = columns, .indent = indent };
	number_map__init(&grid->printed);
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
	hashmap__clear(&grid->printed);
	free(grid->layout);
	return grid->error;
}

void grid__measure(struct grid *grid, const struct value *row)
{
	struct strbuf cell = STRBUF_INIT;

	for (size_t i = 0; i < grid->nr_columns; i++) {
		const struct value *value = grid__cell(grid, i, row, /*whole=*/false, &cell);
		struct grid_column *layout = &grid->layout[i];
		size_t width = text__width(cell.buf);

		if (width <= MAX_COLUMN)
			layout->width = max(layout->width, width);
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

static bool grid__is_too_wide(const struct grid *grid)
{
	size_t total = grid->indent, room = grid->is_source ? MIN_SOURCE : MIN_LAST;

	for (size_t i = 0; i + 1 < grid->nr_columns; i++)
		total += grid->layout[i].shown ? grid->layout[i].width + GAP : 0;
	return total + min(grid->layout[grid->nr_columns - 1].width, room) > text_width;
}

/* None of these tells one row from another. */
void grid__fit(struct grid *grid)
{
	static const char * const minor[] = {
		"samples", "writers", "readers", "comm", "processes", "page_size", "seconds",
		"old_source", "change_seconds", "fault_percent", "change_percent", "fields", "kind",
		"hot_bytes", "lifetime", "peak_bytes", "pattern",
	};

	for (size_t i = 0; grid->is_source && i < grid->nr_columns; i++) {
		if (!strcmp(grid->columns[i].path, "data") && grid__is_too_wide(grid))
			grid->layout[i] = (struct grid_column){ .is_below = true };
	}
	for (size_t next = 0; next < ARRAY_SIZE(minor); next++) {
		for (size_t i = 1; i + 1 < grid->nr_columns; i++) {
			/* A column that is shown even if empty is what its view is about. */
			if (!strcmp(grid->columns[i].path, minor[next]) &&
			    !grid->columns[i].unknown && grid__is_too_wide(grid))
				grid->layout[i].shown = false;
		}
	}
}

/* How many rows so far had the same names and places as @row, this one too. */
static long grid__count_alike(struct grid *grid, const struct value *row, bool whole)
{
	struct strbuf cell = STRBUF_INIT;
	long hash = whole, nr = 0;

	for (size_t i = 0; i < grid->nr_columns; i++) {
		const struct value *value = grid__cell(grid, i, row, whole, &cell);

		if (grid->layout[i].shown && value && value->type != VALUE_PERCENT &&
		    value->type != VALUE_SECONDS && strcmp(value->key, "samples"))
			hash = key__mix(key__mix(hash, i), str_hash(cell.buf));
	}
	strbuf_release(&cell);
	hashmap__find(&grid->printed, hash, &nr);
	if (hashmap__set(&grid->printed, hash, ++nr, NULL, NULL))
		grid->error = -ENOMEM;
	return nr;
}

/* Prints @text at column @to, or on further lines. Returns the column after it. */
static size_t print_at(const struct grid *grid, FILE *out, size_t at, size_t to, const char *text)
{
	size_t indent = grid->indent + WRAP_INDENT;

	/* Source stays beside its line number. */
	if (grid->is_source && to + MIN_LAST / 2 < text_width)
		indent = to;
	else if (at && to + text__width(text) > text_width)
		to = 0;
	while (*text) {
		size_t length;
		const char *space;

		if (to < at) {
			fputc('\n', out);
			at = 0;
			to = indent;
		}
		length = text__prefix(text, text_width - min(to, text_width - 2));
		space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
		length = space && space > text + strspn(text, " ") ? (size_t)(space - text) :
								     length;
		fprintf(out, "%*s%.*s", (int)(to - at), "", (int)length, text);
		at = to + text__width(text) - text__width(text + length);
		text += length + strspn(text + length, " ");
		to = 0;
	}
	return at;
}

void grid__print(struct grid *grid, FILE *out, const struct value *row)
{
	bool whole = row && grid->names_rows && grid__count_alike(grid, row, /*whole=*/false) > 1;
	long nth = row && grid->names_rows ? grid__count_alike(grid, row, /*whole=*/true) : 1;
	struct strbuf cell = STRBUF_INIT;
	size_t at = 0, next = grid->indent, last = 0;
	char number[32];

	for (size_t i = 0; i < grid->nr_columns; i++) {
		const struct grid_column *layout = &grid->layout[i];
		size_t width, padding;

		if (!layout->shown)
			continue;
		last = next;
		grid__cell(grid, i, row, whole && nth == 1, &cell);
		width = text__width(cell.buf);
		padding = layout->width - min(layout->width, width);
		if (!width) {
			next += layout->width + GAP;
			continue;
		}
		at = print_at(grid, out, at, next + (layout->is_text ? 0 : padding), cell.buf);
		next = at + GAP + (layout->is_text ? padding : 0);
	}
	for (size_t i = 0; i < grid->nr_columns; i++) {
		if (!grid->layout[i].is_below || !grid__cell(grid, i, row, /*whole=*/false, &cell))
			continue;
		fputc('\n', out);
		at = print_at(grid, out, 0, last, "^");
		at = print_at(grid, out, at, at + 1, cell.buf);
	}
	/* Nothing that text shows tells it from an earlier row. */
	snprintf(number, sizeof(number), "#%ld", nth);
	if (nth > 1)
		print_at(grid, out, at, at + 1, number);
	fputc('\n', out);
	strbuf_release(&cell);
}
