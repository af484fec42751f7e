/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_OUTPUT_H
#define __PERF_MEMLOC_OUTPUT_H

#include <stdio.h>
#include "memloc/views/table.h"

struct strbuf;

/*
 * The formats. @top is the most rows to show of each event. They return 0 or
 * -ENOMEM, and leave write errors in @out.
 */
int output_text(FILE *out, const struct report *report, size_t top);
int output_json(FILE *out, const struct report *report, size_t top);
int output_csv(FILE *out, const struct report *report, size_t top);
int output_html(FILE *out, const struct report *report, size_t top);
/* These two take a report of an export view. The second can also return a write error. */
int output_folded(FILE *out, const struct report *report, size_t top);
int output_pprof(FILE *out, const struct report *report, size_t top);
/* For a format with no place for what was lost or is uncertain: prints that to stderr. */
int output_summary_aside(const struct report *report);

/* Calls @visit on the first @top rows of each section, until it returns an error. */
int table__visit_rows(const struct table *table, size_t top,
		      int (*visit)(const struct value *row, void *arg), void *arg);

/* What becomes \xNN, besides bytes that are not UTF-8. */
enum escape {
	ESCAPE_NOTHING,
	ESCAPE_CONTROLS_BUT_NEWLINE,
	ESCAPE_CONTROLS_BUT_TABS,	/* each of which becomes four spaces */
	ESCAPE_CONTROLS,
};

/* Appends @text as valid UTF-8. */
int text__escape(struct strbuf *to, const char *text, enum escape escape);
/* For escaped text: its columns on a terminal; and the bytes of its first @columns. */
size_t text__width(const char *text);
size_t text__prefix(const char *text, size_t columns);

#ifdef HAVE_JANSSON_SUPPORT
struct json_t;
/* NULL if memory runs out. */
struct json_t *value__to_json(const struct value *value);
#endif

/* From now on, shows on a terminal how far work has come once it takes over a second. */
void progress__start(void);
void progress__stop(void);

#endif /* __PERF_MEMLOC_OUTPUT_H */
