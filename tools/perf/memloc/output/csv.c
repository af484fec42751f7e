// SPDX-License-Identifier: GPL-2.0
/* The main table as CSV (RFC 4180), with a column for each field of a row. */
#include <inttypes.h>
#include "util/strbuf.h"
#include "memloc/output/output.h"

struct csv {
	FILE		*out;
	bool		has_header;
	struct strbuf	cell;
};

static int add_value(struct strbuf *cell, const struct value *value, int depth);

/* A list is "a; b", and a record in it "key=value key=value". */
static int add_items(struct strbuf *cell, const struct value *value, int depth)
{
	const char *separator = value->type == VALUE_RECORD ? " " : depth ? "," : "; ";
	int err = 0;

	for (const struct value *item = value->first; item && !err; item = item->next) {
		err = strbuf_addf(cell, "%s%s%s", item == value->first ? "" : separator,
				  item->key ?: "", item->key ? "=" : "") ?:
		      add_value(cell, item, depth + 1);
	}
	return err;
}

static int add_value(struct strbuf *cell, const struct value *value, int depth)
{
	switch (value->type) {
	case VALUE_FLAG:
		return strbuf_addstr(cell, value->number ? "true" : "false");
	case VALUE_COUNT:
	case VALUE_BYTES:
		return strbuf_addf(cell, "%" PRIu64, value->number);
	case VALUE_HEX:
		return strbuf_addf(cell, "0x%" PRIx64, value->number);
	case VALUE_REAL:
	case VALUE_PERCENT:
	case VALUE_SECONDS:
		return strbuf_addf(cell, "%.6g", value->real);
	case VALUE_TEXT:
		return text__escape(cell, value->text, ESCAPE_CONTROLS_BUT_NEWLINE);
	case VALUE_LIST:
	case VALUE_RECORD:
		return add_items(cell, value, depth);
	case VALUE_UNKNOWN:
	default:
		return 0;
	}
}

static void write_cell(FILE *out, const char *text, bool is_number, bool last)
{
	char first = text[strspn(text, "\n ")];
	/* A spreadsheet would run it as a formula, also in quotes. */
	bool formula = !is_number && first && strchr("=+-@", first);
	bool quoted = formula || strpbrk(text, ",;\"\n");

	fputs(formula ? "\"'" : quoted ? "\"" : "", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputs(quoted ? "\"" : "", out);
	fputc(last ? '\n' : ',', out);
}

static bool may_be_negative(const struct value *value)
{
	return value->type == VALUE_REAL || value->type == VALUE_PERCENT ||
	       value->type == VALUE_SECONDS;
}

static int write_row(const struct value *row, void *arg)
{
	struct csv *csv = arg;

	if (!csv->has_header) {
		value__for_each(field, row)
			write_cell(csv->out, field->key, false, !field->next);
		csv->has_header = true;
	}
	value__for_each(field, row) {
		int err = strbuf_setlen(&csv->cell, 0) ?: add_value(&csv->cell, field, 0);

		if (err)
			return err;
		write_cell(csv->out, csv->cell.buf, may_be_negative(field), !field->next);
	}
	return 0;
}

int output_csv(FILE *out, const struct report *report, size_t top)
{
	const struct table *table = report->tables[0];
	struct csv csv = { .out = out, .cell = STRBUF_INIT };
	int err = table__visit_rows(table, top, write_row, &csv);

	for (const struct column *column = table->columns; !csv.has_header && column->path;
	     column++)
		write_cell(out, column->path, false, !column[1].path);
	strbuf_release(&csv.cell);
	return err ?: output_summary_aside(report);
}
