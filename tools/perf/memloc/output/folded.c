// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, as flame graph tools read them: "outer;inner;data SAMPLES" on each line. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include "util/strbuf.h"
#include "memloc/output/output.h"

struct folded_line {
	char	*stack;
	u64	samples, period;
};

/**
 * struct folding - The lines so far.
 * @lines: One for each row. Rows that differ only in what a line omits are joined later.
 * @nr: How many there are.
 * @by_event: Whether stacks start with their event, since events must not be added up.
 */
struct folding {
	struct folded_line	*lines;
	size_t			nr;
	bool			by_event;
};

/* A semicolon in a name would end its frame. */
static int add_name(struct strbuf *line, const char *before, const char *name)
{
	struct strbuf safe = STRBUF_INIT;
	int err = text__escape(&safe, name, ESCAPE_CONTROLS) ?: strbuf_addstr(line, before);

	for (const char *rest = safe.buf, *end; !err && *rest; rest = end + !!*end) {
		end = strchrnul(rest, ';');
		err = strbuf_add(line, rest, end - rest) ?: *end ? strbuf_addstr(line, "\\x3b") : 0;
	}
	strbuf_release(&safe);
	return err;
}

static int add_frames(struct strbuf *line, const struct value *inner)
{
	if (!inner)
		return 0;
	return add_frames(line, inner->next) ?: add_name(line, ";", value__text_at(inner, "label"));
}

static int add_data(struct strbuf *line, const struct value *row)
{
	const char *where = value__text_at(row, "symbol") ?: value__text_at(row, "site") ?:
			    value__text_at(row, "object");
	const char *type = value__text_at(row, "type"), *field = value__text_at(row, "field");
	int err = 0;

	if (type)
		err = add_name(line, ";data: ", type) ?: (field ? add_name(line, ".", field) : 0);
	if (!err && where)
		err = add_name(line, type ? " in " : ";data: ", where);
	return err;
}

static int fold_row(const struct value *row, void *arg)
{
	struct folding *folding = arg;
	struct strbuf line = STRBUF_INIT;
	int err = folding->by_event ? add_name(&line, "", value__text_at(row, "event")) : 0;

	err = err ?: add_name(&line, line.len ? ";" : "", value__text_at(row, "comm") ?: "[unknown]");
	err = err ?: add_frames(&line, value__find(row, "stack")->first) ?: add_data(&line, row);
	if (err) {
		strbuf_release(&line);
		return err;
	}
	folding->lines[folding->nr++] = (struct folded_line){
		strbuf_detach(&line, NULL),
		value__find(row, "samples")->number,
		value__find(row, "period")->number,
	};
	return 0;
}

/*
 * The format has one whole number for each line. Where samples stand for different
 * periods, deal them out again in proportion, and so keep their total.
 */
static void weigh_by_period(struct folded_line *lines, size_t nr)
{
	double samples = 0, period = 0, period_so_far = 0;
	u64 dealt = 0;

	for (size_t i = 0; i < nr; i++) {
		samples += lines[i].samples;
		period += lines[i].period;
	}
	for (size_t i = 0; period && i < nr; i++) {
		period_so_far += lines[i].period;
		lines[i].samples = llround(samples * period_so_far / period) - dealt;
		dealt += lines[i].samples;
	}
}

static int folded_line__cmp(const void *first, const void *second)
{
	const struct folded_line *a = first, *b = second;

	return strcmp(a->stack, b->stack);
}

int output_folded(FILE *out, const struct report *report, size_t top)
{
	const struct table *table = report->tables[0];
	struct folding folding = {
		.lines = calloc(table->nr_rows + 1, sizeof(*folding.lines)),
		.by_event = table->nr_sections > 1,
	};
	int err = folding.lines ? table__visit_rows(table, top, fold_row, &folding) : -ENOMEM;

	for (size_t i = 0; !err && i < table->nr_sections; i++)
		weigh_by_period(folding.lines + table->sections[i].first,
				table->sections[i].nr_rows);
	if (!err)
		qsort(folding.lines, folding.nr, sizeof(*folding.lines), folded_line__cmp);
	for (size_t i = 0; i < folding.nr; i++) {
		struct folded_line *line = &folding.lines[i];

		if (i + 1 < folding.nr && !folded_line__cmp(line, line + 1))
			line[1].samples += line->samples;
		else if (!err && line->samples)
			fprintf(out, "%s %" PRIu64 "\n", line->stack, line->samples);
		free(line->stack);
	}
	free(folding.lines);
	return err ?: output_summary_aside(report);
}
