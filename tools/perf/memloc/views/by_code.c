// SPDX-License-Identifier: GPL-2.0
/*
 * --by code: the user's own line in a function, with the data structure that it
 * waits on. A summary has one row for each line, and names the data that it uses most.
 */
#include <errno.h>
#include <stdlib.h>
#include "ui/progress.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/names/binary.h"
#include "memloc/names/frames.h"
#include "memloc/names/symbols.h"
#include "memloc/types/pointer_name.h"
#include "memloc/views/by_code.h"
#include "memloc/views/data_name.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/describe_code.h"
#include "memloc/views/missing_names.h"

/* The data of a key, where that is no pointer. */
enum { ON_HEAP = 1, ON_STACK };

static bool is_summary(const struct grouping *grouping)
{
	return grouping->options->scope == ANALYSIS_SUMMARY;
}

/* The same for all instructions of a row, so that the sketch's count holds for their line. */
static u64 stable_hash(struct instruction code)
{
	const struct frames *frames = instruction__frames(code);
	const char *function = frames__outermost(frames)->function;
	u64 hash = frames__own(frames)->line ?: function ? strlen(function) : code.addr;

	return key__mix(0, hash);
}

static int add_data(struct rows *rows, struct code_row *row, struct data_key data,
		    const struct access *access)
{
	if (!data.object || !rows__admit_member(rows, &row->sets.data, data,
						key__mix(row->row.serial, data.object->id)))
		return 0;
	return rows__count_member(rows, &row->sets.data, data, access) ? 0 : -ENOMEM;
}

static struct data_key data_of(const struct access *access)
{
	return (struct data_key){
		access->place.object, access->variable, access->block.site
	};
}

/* One data structure can lie in many arenas, and each thread has a stack. */
static u64 structure_of(const struct access *access)
{
	const struct object *object = access->place.object;

	if (access->variable)
		return (unsigned long)access->variable;
	if (access->block.site)
		return alloc_site__place(access->block.site);
	if (object__is_heap(object))
		return ON_HEAP;
	if (object && object->kind == OBJECT_STACK)
		return ON_STACK;
	return object ? (unsigned long)object->original : 0;
}

static __always_inline struct code_key key_of(const struct grouping *grouping,
					      const struct access *access)
{
	return (struct code_key){
		.data = is_summary(grouping) ? 0 : structure_of(access),
		.binary = instruction__binary(access->code),
		.where = access->code.addr,
	};
}

static u64 hash(const struct grouping *grouping, const struct access *access)
{
	return key__hash_of(key_of(grouping, access));
}

static void prefetch(const struct grouping *grouping, const struct row *row,
		     const struct access *access)
{
	if (row && access->place.object)
		rows__prefetch_member(&grouping->rows,
				      &container_of(row, struct code_row, row)->sets.data,
				      data_of(access),
				      key__mix(row->serial, access->place.object->id));
}

/* Inlined in add(), so that the key is not passed on the stack. */
__always_inline int code_rows__count(struct rows *rows, struct code_key key,
				     const struct access *access)
{
	struct code_row *row;
	u64 offset;

	row = rows__count(rows, struct code_row, key, access);
	if (!row || add_data(rows, row, data_of(access), access))
		return -ENOMEM;
	offset = access->block.site ? access->addr - access->block.start : NO_OFFSET;
	if (access->addr)
		row->block_offset = !row->has_offset || row->block_offset == offset ? offset :
										      NO_OFFSET;
	row->has_offset |= !!access->addr;
	row->busiest = access->code;
	row->busiest_samples++;
	return field_counts__add(&row->sets.fields, rows, access);
}

static int add(struct grouping *grouping, const struct access *access)
{
	if (!access__counts_for_code(access))
		return 0;
	/* A summary has that time in its table of the kernel. */
	if (is_summary(grouping) && access->in_kernel && access->how != TIMER_ADDR_COPIED &&
	    (!access->addr || access->in_fault))
		return 0;

	if (!rows__admit(&grouping->rows, struct code_row, key_of(grouping, access),
			 stable_hash(access->code)))
		return 0;
	return code_rows__count(&grouping->rows, key_of(grouping, access), access);
}

static int join_line(struct grouping *grouping, struct code_row *instruction)
{
	const struct frames *frames = instruction__frames(instruction->busiest);
	const struct frame *own = frames__own(frames);
	struct code_key key = instruction->key;
	struct code_row *line;

	key.function = frames__outermost(frames)->function;
	key.file = own->source ? own->file : NULL;
	key.where = own->line;
	if (!key.function && !key.file)
		return 0;
	if (key.data == ON_HEAP) {
		const struct pointer_name *name;

		name = instruction__pointer(instruction->busiest, /*is_store=*/false, NULL,
					    grouping->recording);
		key.data = name ? str_hash(name->name) : ON_HEAP;
	}
	/* A library's line serves many types, which only the function tells apart. */
	if (is_summary(grouping) && key.file && !own->library)
		key.function = NULL;

	line = rows__findnew(&grouping->rows, struct code_row, key);
	if (!line)
		return -ENOMEM;
	if (instruction->busiest_samples >= line->busiest_samples) {
		line->busiest = instruction->busiest;
		line->busiest_samples = instruction->busiest_samples;
		line->block_offset = instruction->block_offset;
		line->has_offset = instruction->has_offset;
	}
	if (rows__merge(&grouping->rows, &line->row, &instruction->row))
		return -ENOMEM;
	line->row.admission.uncounted =
		sketch__uncounted(&grouping->rows.row_sketch,
				  stable_hash(instruction->busiest));
	return 0;
}

static int finish(struct grouping *grouping)
{
	struct ui_progress progress;
	int err = 0;

	ui_progress__init(&progress, grouping->rows.nr_made, "Finding source lines...");
	rows__for_each(struct code_row, instruction, &grouping->rows) {
		err = err ?: join_line(grouping, instruction);
		ui_progress__update(&progress, 1);
	}
	ui_progress__finish();
	return err;
}

static struct instruction code_of(const struct row *row)
{
	return container_of(row, struct code_row, row)->busiest;
}

static int identify(const struct row *row, struct strbuf *name)
{
	const struct frames *frames = instruction__frames(code_of(row));
	const char *function = frames__outermost(frames)->function;

	if (!function)
		return -ENOENT;
	return add_lasting_function(name, function) ?:
	       strbuf_addf(name, " %s", frames__own(frames)->source ?: "");
}

void code_row__describe_data(const struct grouping *grouping, const struct entry *entry,
			     struct value *out)
{
	const struct code_row *row = entry__row(entry, struct code_row);
	const struct data_use *top = set__top(&row->sets.data);
	struct data_key data = top ? top->key : (struct data_key){};
	const char *name = data.variable ? data.variable->name :
			   data.object ? object__label(data.object) : NULL;
	const struct field_count *field = set__top(&row->sets.fields);
	u32 nr = row->sets.data.set.nr;
	const char *variable = NULL;
	const struct value *block;

	value__text(out, "symbol", data.variable ? data.variable->name : NULL);
	describe_object(out, data.object);
	field_counts__describe(&row->sets.fields, out);
	block = describe_block(out, data.site, row->has_offset && row->sets.data.set.nr == 1 ?
					       row->block_offset : NO_OFFSET);
	if (block && data.site)
		name = block->text;
	/* A member says more than "[heap]" does, and text may have room for just one of them. */
	if (!data.variable && !data.site && field && field->key->path) {
		name = field__brief(field->key) ?: "?";
		nr = row->sets.fields.set.nr;
	}
	if (object__is_heap(data.object))
		variable = counts__name(entry->counts, grouping->recording, grouping->options,
					data.site).variable;
	value__text(out, "variable", variable);
	name = variable ?: name;
	/* The parts of one structure are not worth counting. */
	if (nr > 1 && !row->key.data)
		value__textf(out, "data", "%s +%u", name, nr - 1);
	else
		value__text(out, "data", name);
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	describe_code(out, code_of(entry->row));
	code_row__describe_data(grouping, entry, out);
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	note_missing_names(notes, grouping, NEEDS_LINES, code_of);
}

static const struct view view_code = {
	.table.name = "code",
	.table.title = "Code",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_UNCOUNTED, COLUMN_LATENCY, COLUMN_ESTIMATES,
		COLUMN("source", "Source"),
		COLUMN("data", "Data"),
		COLUMN("fields", "Field"),
		COLUMN("code", "Function"),
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.in_cube = true,
	.estimates = true,
	.wants = WANT_CODE | WANT_VARIABLE | WANT_FIELD | WANT_UNADDRESSED,
	.row_type = ROW_TYPE_WITH_SETS(struct code_row),
	.hash = hash,
	.prefetch = prefetch,
	.add = add,
	.finish = finish,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

REGISTER_VIEWS(by_code, &view_code);
