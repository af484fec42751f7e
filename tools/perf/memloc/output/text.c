// SPDX-License-Identifier: GPL-2.0
/* The report for a terminal: the overview, the findings, and the top of each table. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "memloc/output/grid.h"

#define DETAIL_INDENT	8
#define MAX_DETAILS	6

static bool report__is_summary(const struct report *report)
{
	return report->name && !strcmp(report->name, "summary");
}

int text__paragraph(FILE *out, const char *label, int indent, const char *text)
{
	struct strbuf safe = STRBUF_INIT;
	int err = text__escape(&safe, text, ESCAPE_CONTROLS);

	for (const char *rest = safe.buf; *rest; label = "") {
		size_t width = min_t(size_t, text_width, TEXT_WIDTH);
		size_t len = text__prefix(rest, width - indent);
		const char *comma = rest[len] ? memrchr(rest, ',', len) : NULL;
		const char *space = rest[len] ? memrchr(rest, ' ', len + 1) : NULL;

		/* In a list of counts, each stays with its words. */
		if (comma && comma[1] == ' ' && isdigit(comma[2]) && space - comma < 24)
			space = comma + 1;
		/* So it is where two spaces part the items, as in "dram 47%  l3 25%". */
		for (const char *gap = space; gap && gap > rest && space - gap < 16; gap--) {
			if (gap[-1] != ' ' && strstarts(gap, "  ")) {
				space = gap;
				break;
			}
		}
		if (space)
			len = space - rest;
		fprintf(out, "%-*s%.*s\n", indent, label, (int)len, rest);
		rest += len + strspn(rest + len, " ");
	}
	strbuf_release(&safe);
	return err;
}

static int print_labelled(FILE *out, const char *label, const struct value *text)
{
	struct strbuf safe = STRBUF_INIT;
	int err;

	if (!text->is_command)
		return text__paragraph(out, label, LABEL_WIDTH, text->text);
	err = text__escape(&safe, text->text, ESCAPE_CONTROLS);
	fprintf(out, "%-*s%s\n", LABEL_WIDTH, label, safe.buf);
	strbuf_release(&safe);
	return err;
}

/* A summary opens with its verdict, and ends with what the samples were. */
static int print_overview(FILE *out, const struct report *report, bool at_end)
{
	bool has_verdict = value__find(report->overview, "Verdict"), is_late = false;
	int err = 0;

	for (const struct value *text = report->overview->first; text && !err; text = text->next) {
		if (!is_late && has_verdict && report__is_summary(report) &&
		    !strcmp(text->key, "Source")) {
			is_late = true;
			fputs(at_end ? "\n" : "", out);
		}
		if (is_late == at_end)
			err = print_labelled(out, text->key, text);
	}
	return err;
}

/* Paragraphs after an empty line. A record's items have their labels, and a list's get @label. */
static int print_block(FILE *out, const char *label, const struct value *texts)
{
	int err = 0;

	if (!texts || !texts->first)
		return 0;
	fputc('\n', out);
	value__for_each(text, texts)
		err = err ?: print_labelled(out, label ?: text->key, text);
	return err;
}

struct printer {
	FILE		*out;
	const char	*detail;
	struct grid	rows, details;
	bool		has_details;
	int		max_details;
	size_t		nr_listings;	/* still to print, if the table is a listing */
};

static const struct value *page__first_detail(const struct printer *page, const struct value *row)
{
	const struct value *details;

	if (!page->detail || !*page->detail)
		return page->detail ? row : NULL;
	details = value__find(row, page->detail);
	return details ? details->first : NULL;
}

static int measure_row(const struct value *row, void *arg)
{
	struct printer *page = arg;
	const struct value *item = page__first_detail(page, row);

	grid__measure(&page->rows, row);
	for (int i = 0; item && i < page->max_details; i++, item = item->next) {
		grid__measure(&page->details, item);
		page->has_details = true;
	}
	return 0;
}

/* A row, all its items under their own headings, and its advice. */
static int print_listing(const struct value *row, void *arg)
{
	struct printer *page = arg;
	const struct value *items = value__find(row, page->detail);
	int err = 0;

	grid__print(&page->rows, page->out, row);
	if (!items->first)
		return 0;
	fputc('\n', page->out);
	grid__print(&page->details, page->out, NULL);
	value__for_each(item, items)
		grid__print(&page->details, page->out, item);
	value__for_each(advice, value__find(row, "advice")) {
		fputc('\n', page->out);
		err = err ?: text__paragraph(page->out, "Advice", LABEL_WIDTH,
					     value__find(advice, "text")->text);
	}
	if (--page->nr_listings)
		fputc('\n', page->out);
	return err;
}

static int print_row(const struct value *row, void *arg)
{
	struct printer *page = arg;
	const struct value *item = page__first_detail(page, row);

	grid__print(&page->rows, page->out, row);
	for (int i = 0; item && i < page->max_details; i++, item = item->next)
		grid__print(&page->details, page->out, item);
	if (item)
		fprintf(page->out, "%*s... and %" PRIu64 " more\n", DETAIL_INDENT, "",
			value__find(row, page->detail)->number - MAX_DETAILS);
	return 0;
}

/* @table has one section. */
static int print_rows(FILE *out, const struct table *table, size_t top)
{
	struct printer page = {
		.out = out,
		.detail = table->detail,
		.max_details = table->is_listing || table->is_source ? INT_MAX : MAX_DETAILS,
		.nr_listings = table->is_listing ? min(top, table->sections->nr_rows) : 0,
	};
	int err = grid__init(&page.rows, table->columns, 2) ?:
		  grid__init(&page.details, table->detail_columns,
			     table->is_listing ? 2 : DETAIL_INDENT) ?:
		  table__visit_rows(table, top, measure_row, &page);

	if (!err) {
		page.rows.is_source = table->is_source;
		page.rows.names_rows = !table->is_source;
		grid__fit(&page.rows);
		grid__fit(&page.details);
		grid__print(&page.rows, out, NULL);
		if (page.has_details && !table->is_listing)
			grid__print(&page.details, out, NULL);
		err = table__visit_rows(table, top, table->is_listing ? print_listing : print_row,
					&page);
	}
	err = grid__exit(&page.details) ?: err;
	return grid__exit(&page.rows) ?: err;
}

static int print_section(FILE *out, const struct report *report, const struct table *table,
			 struct section *section, size_t top)
{
	const struct value *events = value__find(report->summary, "events");
	bool brief = report__is_summary(report);
	struct strbuf title = STRBUF_INIT;
	struct table part = *table;
	int err = text__escape(&title, table->title, ESCAPE_CONTROLS);

	if (!err && events && events->number > 1)
		err = strbuf_addstr(&title, ", event ") ?:
		      text__escape(&title, section->event, ESCAPE_CONTROLS);
	fprintf(out, "\n%.*s\n", (int)text__prefix(title.buf, text_width), title.buf);
	strbuf_release(&title);

	part.sections = section;
	part.nr_sections = 1;
	if (brief)
		part.detail = NULL;
	if (!err)
		err = print_rows(out, &part, top);

	if (section->nr_rows > top && brief)
		fprintf(out, "  ... and %zu more: --by %s\n", section->nr_rows - top, table->name);
	else if (section->nr_rows > top)
		fprintf(out, "  ... and %zu more rows: --top 0 shows all\n",
			section->nr_rows - top);
	return err;
}

static int print_tables(FILE *out, const struct report *report, size_t top, bool leading)
{
	int err = 0;

	for (size_t t = 0; t < report->nr_tables && !err; t++) {
		const struct table *table = report->tables[t];

		if (leading != (report__is_summary(report) && table->leads))
			continue;
		if (!t && !table->nr_rows) {
			fputc('\n', out);
			err = text__paragraph(out, "", 0, table->if_empty);
		}
		for (size_t s = 0; s < table->nr_sections && !err; s++)
			err = print_section(out, report, table, &table->sections[s], top);
	}
	return err;
}

int output_text(FILE *out, const struct report *report, size_t top)
{
	text__fit_to(out);
	if (report->is_brief)
		return text__brief(out, report);
	if (report->nr_tables && report->tables[0]->is_source)
		return text__essentials(out, report) ?:
		       print_tables(out, report, top, /*leading=*/false) ?:
		       print_block(out, "Note", value__find(report->summary, "notes"));
	return print_overview(out, report, /*at_end=*/false) ?:
	       (report__is_summary(report) ? text__findings(out, report) :
		print_block(out, "Finding", value__find(report->summary, "findings"))) ?:
	       print_tables(out, report, top, /*leading=*/true) ?:
	       print_tables(out, report, top, /*leading=*/false) ?:
	       print_block(out, NULL, report->closing) ?:
	       print_overview(out, report, /*at_end=*/true) ?:
	       print_block(out, "Note", value__find(report->summary, "notes"));
}

int output_summary_aside(const struct report *report)
{
	struct report rest = *report;

	rest.nr_tables = 0;
	return output_text(stderr, &rest, 0);
}
