// SPDX-License-Identifier: GPL-2.0
/* The findings as text, and the summary that fits one screen. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "memloc/output/grid.h"

#define SCREEN_LINES	50
#define INDENT		8
/* Source text that does not fit beside its line's number goes below that. */
#define TEXT_INDENT	(INDENT + 6)

/* How many of each thing are shown. @text_rows is for one line of source that is wrapped. */
struct limits {
	u64 findings, lines, remedies, notes, text_rows;
};

/* Each is tried until the summary fits. */
static const struct limits ever_shorter[] = {
	{ 4, 3, 3, 4, 3 }, { 4, 2, 3, 3, 3 }, { 4, 2, 2, 2, 3 }, { 4, 1, 2, 2, 3 },
	{ 4, 1, 2, 2, 0 }, { 3, 1, 2, 2, 0 }, { 2, 1, 2, 1, 0 }, { 1, 1, 2, 1, 0 },
};

/* Prints the escaped @text in at most @rows. Its line number says where the rest is. */
static void print_wrapped(FILE *out, const char *text, u64 rows)
{
	while (*text && rows--) {
		size_t len = text__prefix(text, text_width - TEXT_INDENT);
		const char *space = text[len] ? memrchr(text, ' ', len + 1) : NULL;
		bool is_cut = text[len] && !rows;

		if (is_cut)
			len = text__prefix(text, text_width - TEXT_INDENT - 2);
		else if (space && space > text)
			len = space - text;
		fprintf(out, "%*s%.*s%s\n", TEXT_INDENT, "", (int)len, text, is_cut ? ".." : "");
		text = skip_spaces(text + len);
	}
}

static int print_lines(FILE *out, const struct value *lines, const struct limits *limits)
{
	u64 most = limits->lines;
	const struct value *line;
	size_t width = 0;
	int err = 0;
	u64 i;

	for (line = lines->first, i = 0; line && i < most; line = line->next, i++)
		width = max(width, strlen(value__text_at(line, "source") ?: ""));
	for (line = lines->first, i = 0; line && i < most && !err; line = line->next, i++) {
		const char *source = value__text_at(line, "source") ?: "";
		const char *text = value__text_at(line, "text");
		const struct value *share = value__find(line, "share");
		struct strbuf whole = STRBUF_INIT;
		size_t head, fits;

		err = strbuf_addf(&whole, share ? "%*s%3.0f%%  " : "%*sfrom  ", INDENT, "",
				  share ? share->real : 0) ?:
		      text__escape(&whole, source, ESCAPE_CONTROLS);
		head = whole.len;
		err = err ?: strbuf_addf(&whole, "%*s", (int)(width - strlen(source)) + 2 * !!width,
					 "");
		fits = whole.len;
		err = err ?: text__escape(&whole, text ?: value__text_at(line, "label"),
					  ESCAPE_CONTROLS_BUT_TABS);
		if (!err && text__width(whole.buf) <= text_width) {
			fprintf(out, "%s\n", whole.buf);
		} else if (!err && *source && limits->text_rows) {
			fprintf(out, "%.*s\n", (int)head, whole.buf);
			print_wrapped(out, whole.buf + fits, limits->text_rows);
		} else if (!err) {
			fprintf(out, "%.*s..\n",
				(int)max(fits, text__prefix(whole.buf, text_width - 2)), whole.buf);
		}
		strbuf_release(&whole);
	}
	return err;
}

static bool have_same_remedies(const struct value *a, const struct value *b)
{
	a = value__find(a, "remedies")->first;
	b = value__find(b, "remedies")->first;
	while (a && b && !strcmp(value__text_at(a, "text"), value__text_at(b, "text"))) {
		a = a->next;
		b = b->next;
	}
	return !a && !b;
}

/* One lookup often misses in several structures, and their remedies are said once. */
static int print_remedies(FILE *out, const struct value *first, const struct value *finding,
			  u64 most)
{
	const struct value *remedies = value__find(finding, "remedies");
	int err = 0, number = 1;

	for (; !have_same_remedies(first, finding); first = first->next)
		number++;
	if (first != finding && remedies->first) {
		fprintf(out, "%*s-> As for finding %d.\n", INDENT, "", number);
		return 0;
	}
	for (const struct value *each = remedies->first; each && most-- && !err; each = each->next)
		err = text__paragraph(out, "        ->", INDENT + 3, value__text_at(each, "text"));
	return err;
}

static int print_finding(FILE *out, const struct value *finding, u64 number,
			 const struct limits *limits)
{
	char label[32], *cause;
	int err;

	if (asprintf(&cause, "%s. %s", value__text_at(finding, "title"),
		     value__text_at(finding, "cause")) < 0)
		return -ENOMEM;
	snprintf(label, sizeof(label), "%u. %2.0f%%", (u32)number,
		 value__find(finding, "share")->real);
	fputc('\n', out);
	err = text__paragraph(out, label, INDENT, value__text_at(finding, "data")) ?:
	      text__paragraph(out, "", INDENT, cause) ?:
	      print_lines(out, value__find(finding, "lines"), limits);
	free(cause);
	return err;
}

static int print_findings(FILE *out, const struct report *report, const struct limits *limits)
{
	const struct value *findings = value__find(report->summary, "finding_details");
	u64 nr = 0;
	int err = 0;

	value__for_each(finding, findings) {
		if (!err && nr++ < limits->findings)
			err = print_finding(out, finding, nr, limits) ?:
			      print_remedies(out, findings->first, finding, limits->remedies);
	}
	return err;
}

int text__findings(FILE *out, const struct report *report)
{
	return print_findings(out, report, &(struct limits){ ~0ULL, ~0ULL, ~0ULL, ~0ULL, 3 });
}

static bool is_counted(const struct report *report, const char *key)
{
	const struct value *count = value__find(report->summary, key);

	return count && count->number;
}

int text__essentials(FILE *out, const struct report *report)
{
	bool is_account = false;
	int err = 0;

	value__for_each(line, report->overview) {
		is_account |= !strcmp(line->key, "Source");
		if (!err && (!is_account || !strcmp(line->key, "Filtered") ||
			     (!strcmp(line->key, "Lost") &&
			      (is_counted(report, "lost") || is_counted(report, "throttled")))))
			err = text__paragraph(out, line->key, LABEL_WIDTH, line->text);
	}
	return err;
}

static int print_minor(FILE *out, const struct value *finding)
{
	const struct value *line = value__find(finding, "lines")->first;
	const struct value *part = value__find(line, "share");
	double share = value__find(finding, "share")->real;
	/* Where the time is spread thinly, the first line is no place to start. */
	const char *source = part && 4 * part->real >= share ? value__text_at(line, "source") :
							       NULL;
	/* Page faults can take much of the time, and yet leave little to gain. */
	bool is_faults = !strcmp(value__text_at(finding, "kind"), "page_faults");
	char *text;
	int err;

	if (asprintf(&text, "Only small ones, which --details has. The largest is %s%.0f%%%s%s, on %s.",
		     is_faults ? "what can be saved of page faults that take " : "", share,
		     source ? ", most at " : "", source ?: "", value__text_at(finding, "data")) < 0)
		return -ENOMEM;
	fputc('\n', out);
	err = text__paragraph(out, "Findings", LABEL_WIDTH, text);
	free(text);
	return err;
}

static int print_brief(FILE *out, const struct report *report, const struct limits *limits)
{
	const struct value *notes = value__find(report->summary, "notes");
	const struct value *details = value__find(report->summary, "finding_details");
	u64 findings = details->number, nr = 0;
	int err = text__essentials(out, report);

	if (is_counted(report, "findings_are_minor")) {
		err = err ?: print_minor(out, details->first);
		findings = 0;
	} else {
		err = err ?: print_findings(out, report, limits);
	}
	fputc('\n', out);
	value__for_each(note, notes) {
		if (!err && nr++ < limits->notes)
			err = text__paragraph(out, "Note", LABEL_WIDTH, note->text);
	}
	findings -= min(findings, limits->findings);
	nr = notes->number - min(notes->number, limits->notes);
	if (findings || nr)
		fprintf(out, "%-*s%llu more %s: --details\n", LABEL_WIDTH, "Left out",
			(unsigned long long)(findings + nr),
			!nr ? findings > 1 ? "findings" : "finding" :
			findings ? "findings and notes" : nr > 1 ? "notes" : "note");
	value__for_each(line, report->closing)
		err = err ?: text__paragraph(out, line->key, LABEL_WIDTH, line->text);
	return err;
}

int text__brief(FILE *out, const struct report *report)
{
	for (const struct limits *limits = ever_shorter; ; limits++) {
		size_t size, nr_lines = 0;
		char *text;
		FILE *trial = open_memstream(&text, &size);
		int err = trial ? print_brief(trial, report, limits) : -ENOMEM;
		bool done;

		if (!trial || fclose(trial))
			return -ENOMEM;
		for (size_t i = 0; i < size; i++)
			nr_lines += text[i] == '\n';
		done = nr_lines <= SCREEN_LINES ||
		       limits + 1 == ever_shorter + ARRAY_SIZE(ever_shorter);
		if (!err && done)
			fputs(text, out);
		free(text);
		if (err || done)
			return err;
	}
}
