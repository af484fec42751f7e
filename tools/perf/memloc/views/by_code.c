// SPDX-License-Identifier: GPL-2.0
/* --by code: a line of a function, with the object and the variable that it waits on. */
#include <errno.h>
#include "ui/progress.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/names/symbols.h"
#include "memloc/views/describe.h"
#include "memloc/views/view.h"

/**
 * struct code_key - What a row is about.
 * @object: The object that was accessed.
 * @variable: The variable in it, or NULL.
 * @binary: While samples are counted by instruction, perf's dso that holds it.
 * @function: Once they are joined by line, the function.
 * @where: The instruction's address in @binary, or a hash of the line's name.
 */
struct code_key {
	const struct object	*object;
	const struct symbol	*variable;
	const void		*binary;
	const struct symbol	*function;
	u64			where;
};

/**
 * struct code_row - An instruction or a line, with the data that it accessed.
 * @row: Its samples.
 * @key: What it is about.
 * @busiest: The instruction that has the most of them.
 * @busiest_samples: How many that one has.
 */
struct code_row {
	struct row		row;
	struct code_key		key;
	struct instruction	busiest;
	u64			busiest_samples;
};

static int add(struct grouping *grouping, const struct access *access)
{
	const struct place *place = &access->place;
	u64 offset;
	struct code_key key = {
		.object = place->object,
		.variable = variable_at(grouping->recording->machine, place->object,
					place->position, &offset),
		.binary = access->code.map ? RC_CHK_ACCESS(map__dso(access->code.map)) : NULL,
		.where = access->code.addr,
	};
	struct code_row *row = rows__count(&grouping->rows, struct code_row, key, access);

	if (!row)
		return -ENOMEM;
	row->busiest = access->code;
	row->busiest_samples++;
	return 0;
}

static int join_line(struct rows *rows, struct code_row *instruction)
{
	struct code_key key = {
		.object = instruction->key.object,
		.variable = instruction->key.variable,
		.function = instruction__function(instruction->busiest),
	};
	struct code_row *line;

	if (!key.function)
		return 0;
	for (const char *c = instruction__source(instruction->busiest); c && *c; c++)
		key.where = key__mix(key.where, *c);

	line = rows__findnew(rows, struct code_row, key);
	if (!line)
		return -ENOMEM;
	if (instruction->busiest_samples >= line->busiest_samples) {
		line->busiest = instruction->busiest;
		line->busiest_samples = instruction->busiest_samples;
	}
	return rows__merge(rows, &line->row, &instruction->row);
}

static int finish(struct grouping *grouping)
{
	struct ui_progress progress;
	int err = 0;

	ui_progress__init(&progress, grouping->rows.nr_made, "Finding source lines...");
	rows__for_each(struct code_row, instruction, &grouping->rows) {
		err = err ?: join_line(&grouping->rows, instruction);
		ui_progress__update(&progress, 1);
	}
	ui_progress__finish();
	return err;
}

static int identify(const struct row *row, struct strbuf *name)
{
	const struct code_row *line = container_of(row, struct code_row, row);

	if (!line->key.function)
		return -ENOENT;
	return strbuf_addf(name, "%s %s", line->key.function->name,
			   instruction__source(line->busiest) ?: "");
}

static void describe(const struct grouping *grouping __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	const struct code_row *row = entry__row(entry, struct code_row);

	describe_code(out, row->busiest);
	value__text(out, "symbol", row->key.variable ? row->key.variable->name : NULL);
	describe_object(out, row->key.object);
}

static const struct view view_code = {
	.name = "code",
	.title = "Code",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("code", "Function"),
		COLUMN("source", "Source"),
		COLUMN("symbol", "Variable"),
		COLUMN_OBJECT,
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.wants = WANT_CODE,
	.row_type = ROW_TYPE(struct code_row),
	.add = add,
	.finish = finish,
	.describe = describe,
	.identify = identify,
};

REGISTER_VIEWS(by_code, &view_code);
