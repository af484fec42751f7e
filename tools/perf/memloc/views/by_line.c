// SPDX-License-Identifier: GPL-2.0
/* --by line: cache lines that threads contend for, with who touches which byte from where. */
#include <stdlib.h>
#include "util/symbol.h"
#include "memloc/names/symbols.h"
#include "memloc/views/contention.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/describe_code.h"
#include "memloc/views/describe_field.h"

static bool listed(const struct row *row)
{
	return container_of(row, struct line, row)->threads;
}

static bool notable(const struct row *row)
{
	const struct line *line = container_of(row, struct line, row);

	return line__bounces(line) &&
	       (line->writers || line->hitm || line__may_share_falsely(line));
}

static struct symbol *touch__variable(const struct grouping *grouping, const struct line *line,
				      const struct touch *touch, u64 *offset)
{
	return variable_at(grouping->recording->machine, line->key.object,
			   line->key.position + touch->key.byte, offset);
}

static void describe_touch(const struct grouping *grouping, const struct line *line,
			   const struct touch *touch, struct value *out)
{
	const struct task *task = touch->key.task;
	u64 offset = 0;
	const struct symbol *variable = touch__variable(grouping, line, touch, &offset);

	value__count(out, "samples", touch->member.samples);
	value__count(out, "byte", touch->key.byte);
	value__text(out, "access", access_ops__name(touch->key.ops));
	value__count(out, "pid", task->process->pid);
	value__count(out, "tid", task->tid);
	value__text(out, "comm", *task->comm ? task->comm : NULL);
	value__text(out, "symbol", variable ? variable->name : NULL);
	value__known_if(value__hex(out, "symbol_offset", offset), variable);
	describe_block(out, touch->block.site, touch->block_offset);
	describe_field(out, touch->field);
	describe_code(out, (struct instruction){ touch->map, touch->key.ip });
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct counts *measured = row__measured(entry->row, entry->counts);
	static const char * const names[] = {
		[SHARING_FALSE] = "false", [SHARING_TRUE] = "true", [SHARING_READ] = "read",
	};
	const struct line *line = entry__row(entry, struct line);
	const struct touch *top = set__top(&line->sets.touches);
	u64 offset;
	const struct symbol *variable = touch__variable(grouping, line, top, &offset);
	struct touch *touches = value__require(out, set__by_samples(&line->sets.touches));
	u8 wanted = grouping->options->read.filter.ops;
	struct value *list;

	describe_object(out, line->key.object);
	describe_offset(out, line->key.object, line->key.position);
	value__text(out, "symbol", variable ? variable->name : NULL);
	describe_block(out, top->block.site, top->block_offset);
	value__text(out, "sharing", names[line->sharing]);
	value__text(out, "why_unknown", line->why_unknown);
	value__known_if(value__count(out, "hitm", measured->hitm), measured->source->sees_hitm);
	value__count(out, "threads", line->threads);
	users__describe(&line->sets.processes, out);
	value__known_if(value__count(out, "writers", line->writers),
			line->writers || line->sharing == SHARING_READ);

	list = value__list(out, "accesses");
	for (struct touch *touch = touches; touch && touch->member.samples; touch++) {
		if (touch->overlapped && (!wanted || (touch->key.ops & wanted)) &&
		    touch->key.event == entry->counts->source->index)
			describe_touch(grouping, line, touch, value__record(list, NULL));
	}
	free(touches);
}

static void conclude(const struct grouping *grouping, struct value *summary, struct value *notes)
{
	const struct line_state *state = grouping->state;

	value__bytes(summary, "line_size", state->line_size);
	if (state->forgotten && state->threads.set.nr > 1)
		value__text(notes, NULL,
			    "So many cache lines were sampled that idle ones were forgotten. Rarely sampled lines may be missing or lack samples.");
}

static const struct view view_line = {
	.table.name = "line",
	.table.title = "Contended cache lines",
	.table.if_empty = "No cache line was sampled in two threads at overlapping times.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY,
		COLUMN("hitm", "HITM"),
		{ "sharing", "Sharing", "unknown" },
		COLUMN("threads", "Threads"),
		COLUMN("writers", "Writers"),
		COLUMN("offset", "Offset"),
		COLUMN("symbol", "Variable"),
		COLUMN_BLOCK,
		COLUMN_OBJECT,
		{}
	},
	.table.detail = "accesses",
	.table.detail_columns = (const struct column[]){
		COLUMN("samples", "Samples"),
		COLUMN("byte", "Byte"),
		COLUMN("access", "Access"),
		COLUMN("tid", "Tid"),
		COLUMN("symbol", "Variable"),
		COLUMN_BLOCK,
		COLUMN_FIELD,
		COLUMN("code", "Function"),
		COLUMN("source", "Source"),
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.reads_sites = true,
	.on_any_thread = true,
	.needs = PERF_SAMPLE_TIME,
	.wants = WANT_CODE | WANT_FIELD | WANT_HIDDEN,
	.row_type = ROW_TYPE_WITH_SETS(struct line),
	.state_size = sizeof(struct line_state),
	.start = lines__start,
	.hash = lines__hash,
	.prefetch = lines__prefetch,
	.add = lines__add,
	.finish = lines__classify,
	.listed = listed,
	.notable = notable,
	.describe = describe,
	.conclude = conclude,
	.stop = lines__stop,
};

REGISTER_VIEWS(by_line, &view_line);
