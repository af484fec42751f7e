// SPDX-License-Identifier: GPL-2.0
/* --by line: cache lines that threads contend for, with who touches which byte from where. */
#include <inttypes.h>
#include <stdlib.h>
#include "util/symbol.h"
#include "memloc/views/contention.h"

/* A finding needs this share of the samples, in percent, and this many. */
#define FINDING_PERCENT	1
#define FINDING_SAMPLES	10

static bool listed(const struct row *row)
{
	return ((const struct line *)row)->threads;
}

static bool notable(const struct row *row)
{
	const struct line *line = (const struct line *)row;

	return line->writers || line->hitm || (line->apart && line->sharing != SHARING_READ);
}

static struct symbol *touch__variable(const struct tally *tally, const struct row *row,
				      const struct member *touch, u64 *offset)
{
	return variable_at(tally->machine, row__object(row),
			   row__position(row) + touch__byte(touch), offset);
}

static struct symbol *line__variable(const struct tally *tally, const struct row *row)
{
	u64 offset;

	return touch__variable(tally, row, members__top(&row->sets[LINE_TOUCHES]), &offset);
}

static void describe_touch(const struct tally *tally, const struct row *row,
			   const struct member *touch, struct value *out)
{
	const struct task *task = touch__task(touch);
	u64 offset = 0;
	const struct symbol *variable = touch__variable(tally, row, touch, &offset);

	value__count(out, "samples", touch->samples);
	value__count(out, "byte", touch__byte(touch));
	value__text(out, "access", access_ops__name(touch->ops & ~OVERLAPPED));
	value__count(out, "pid", task->process->pid);
	value__count(out, "tid", task->tid);
	value__text(out, "comm", *task->comm ? task->comm : NULL);
	value__text(out, "symbol", variable ? variable->name : NULL);
	value__known_if(value__hex(out, "symbol_offset", offset), variable);
	describe_site(out, (struct site){ (void *)(uintptr_t)touch->note, touch->key[2] });
}

static void describe(const struct tally *tally, const struct entry *entry, struct value *out)
{
	static const char * const names[] = {
		[SHARING_FALSE] = "false", [SHARING_TRUE] = "true", [SHARING_READ] = "read",
	};
	const struct row *row = entry->row;
	const struct line *line = (const struct line *)row;
	const struct symbol *variable = line__variable(tally, row);
	struct member *touches = members__by_samples(&row->sets[LINE_TOUCHES]);
	u8 wanted = tally->options->filter.ops;
	struct value *list;

	describe_object(out, row__object(row));
	describe_offset(out, row__object(row), row__position(row));
	value__text(out, "symbol", variable ? variable->name : NULL);
	value__text(out, "sharing", names[line->sharing]);
	value__known_if(value__count(out, "hitm", entry->measure->hitm),
			entry->measure->levels.nr || entry->measure->hitm);
	value__count(out, "threads", line->threads);
	describe_processes(out, &row->sets[LINE_PROCESSES]);
	value__known_if(value__count(out, "writers", line->writers),
			line->writers || line->sharing == SHARING_READ);

	list = value__list(out, "accesses");
	for (struct member *touch = describe_sorted(out, touches); touch && touch->samples;
	     touch++) {
		if ((touch->ops & OVERLAPPED) && (!wanted || (touch->ops & wanted)) &&
		    touch__event(touch) == entry->measure->source->index)
			describe_touch(tally, row, touch, value__record(list, NULL));
	}
	free(touches);
}

static void find_worst(const struct tally *tally, struct value *findings, enum sharing sharing,
		       const char *title, const char *what)
{
	for (size_t i = 0; i < tally->table.nr_rows; i++) {
		const struct row *row = tally->entries[i].row;
		const struct measure *measure = tally->entries[i].measure;
		const struct line *line = (const struct line *)row;
		const struct object *object = row__object(row);
		double percent = 100.0 * measure->samples / measure->source->with_address;
		const struct symbol *variable;

		if (line->sharing != sharing || percent < FINDING_PERCENT ||
		    measure->samples < FINDING_SAMPLES ||
		    (sharing == SHARING_UNKNOWN && !line->apart))
			continue;
		variable = line__variable(tally, row);
		value__textf(findings, NULL,
			     "%s: %.1f%% of the samples are on one cache line of %s (%s %#" PRIx64 "), where %u threads %s. See --by line.",
			     title, percent, variable ? variable->name : object_label(object),
			     object ? "offset" : "address",
			     object ? object__offset(object, row__position(row)) :
				      row__position(row),
			     line->threads, what);
		return;
	}
}

static void conclude(const struct tally *tally, struct value *summary, struct value *findings,
		     struct value *notes)
{
	const struct line_state *state = tally->state;

	value__bytes(summary, "line_size", state->line_size);
	find_worst(tally, findings, SHARING_FALSE, "False sharing", "use different bytes");
	find_worst(tally, findings, SHARING_UNKNOWN, "Possible false sharing",
		   "use different bytes, though no store was sampled");
	find_worst(tally, findings, SHARING_TRUE, "True sharing", "contend for the same bytes");
	if (state->forgotten && state->threads.nr > 1)
		value__text(notes, NULL,
			    "So many cache lines were sampled that idle ones were forgotten. Rarely sampled lines may be missing or lack samples.");
}

const struct view view_line = {
	.name = "line",
	.title = "Contended cache lines",
	.if_empty = "No cache line was sampled in two threads at overlapping times.",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY,
		COLUMN("hitm", "HITM"),
		{ "sharing", "Sharing", "unknown" },
		COLUMN("threads", "Threads"),
		COLUMN("writers", "Writers"),
		COLUMN("offset", "Offset"),
		COLUMN("symbol", "Variable"),
		COLUMN_OBJECT,
		{}
	},
	.detail = "accesses",
	.detail_columns = (const struct column[]){
		COLUMN("samples", "Samples"),
		COLUMN("byte", "Byte"),
		COLUMN("access", "Access"),
		COLUMN("tid", "Tid"),
		COLUMN("symbol", "Variable"),
		COLUMN("code", "Function"),
		COLUMN("source", "Source"),
		{}
	},
	.needs = PERF_SAMPLE_TIME,
	.needs_site = true,
	.needs_all_types = true,
	.row_size = sizeof(struct line),
	.state_size = sizeof(struct line_state),
	.start = lines__start,
	.key = lines__key,
	.add = lines__add,
	.finish = lines__classify,
	.listed = listed,
	.notable = notable,
	.describe = describe,
	.conclude = conclude,
	.stop = lines__stop,
};
