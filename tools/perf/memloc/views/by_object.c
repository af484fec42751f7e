// SPDX-License-Identifier: GPL-2.0
/*
 * --by object: files, segments of shared memory, heaps, stacks and anonymous mappings.
 * --by hot has the large ones, with other columns.
 */
#include <errno.h>
#include <linux/sizes.h>
#include "memloc/estimate/estimate.h"
#include "memloc/read/heap_reader.h"
#include "memloc/runtime/runtime.h"
#include "memloc/views/data_name.h"
#include "memloc/views/describe.h"
#include "memloc/views/users.h"
#include "memloc/views/view.h"

struct object_row {
	struct row		row;
	const struct object	*key;
	struct {
		struct users	users;
	}			sets;
	/* Whether it has samples whose address is proven, and is not. Faults are neither. */
	bool			proven, assumed;
};

static u64 hash(const struct grouping *grouping __maybe_unused, const struct access *access)
{
	return key__hash_of(access->place.object);
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct rows *rows = &grouping->rows;
	struct object_row *row = rows__count(rows, struct object_row, access->place.object, access);

	if (!row || !users__count(&row->sets.users, rows, access))
		return -ENOMEM;
	row->proven |= !access->assumed && !access->in_fault;
	row->assumed |= access->assumed;
	return 0;
}

static bool object_row__is_assumed(const struct object_row *row)
{
	return row->key && row->assumed && !row->proven;
}

static int identify(const struct row *row, struct strbuf *name)
{
	const struct object *object = container_of(row, struct object_row, row)->key;

	return object ? object__lasting_name(object, name) : -ENOENT;
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct object_row *row = entry__row(entry, struct object_row);
	const struct users *users = &row->sets.users;
	const struct process *busiest = set__top(users)->key;
	const struct object *object = row->key;
	struct data_name data = {};
	struct value *names;

	if (object__has_one_use(object))
		data = counts__name(entry->counts, grouping->recording, grouping->options, NULL);
	describe_object(out, object);
	value__text(out, "variable", data.variable);
	value__size(out, "size", object__size(object));
	value__size(out, "resident_bytes", object ? object->resident : 0);
	value__known_if(value__hex(out, "address", object ? object->start : 0),
			object__size(object) && object->identity == IDENTITY_PROCESS &&
			object->kind != OBJECT_MANAGED_HEAP);
	value__known_if(value__flag(out, "several_allocations", object && object->contents),
			object && object->kind == OBJECT_ANONYMOUS &&
			(object->contents || grouping->recording->sees_unmaps));
	value__flag(out, "assumed", object_row__is_assumed(row));
	names = value__list(out, "names");
	for (const struct object_name *name = object ? object->names : NULL; name;
	     name = name->next)
		value__text(names, NULL, name->text);
	describe_writers(out, entry->row, users__describe(users, out), grouping->sees_stores);
	value__known_if(value__count(out, "pid", busiest->pid),
			users->set.nr == 1 && busiest->pid != (u32)-1);
}

static bool is_mostly_nameless(const struct grouping *grouping)
{
	u64 all = 0, nameless = 0;

	rows__for_each(struct object_row, row, &grouping->rows) {
		const struct object *object = row->key;

		all += row->row.counts.samples;
		if (object__is_heap(object))
			nameless += row->row.counts.samples;
	}
	return 2 * nameless > all;
}

/* --heap follows the C library's allocator and its like, in a dynamically linked program. */
static bool heap_can_be_followed(const struct grouping *grouping)
{
	const struct access_site *main;
	const struct runtime *runtime;

	main = grouping->table.nr_rows ? counts__estimate(grouping->entries->counts).main : NULL;
	runtime = (main ? main->runtime : grouping->recording->runtime) ?:
		  recording__runtime(grouping->recording, main ? main->map : NULL);
	return runtime && !runtime->collects;
}

/* NULL for a row that has too few samples to be worth a note. */
static const struct object_row *notable_row(const struct grouping *grouping, size_t index)
{
	const struct entry *entry = &grouping->entries[index];

	if (entry->counts->samples * 100 < entry->counts->source->with_address)
		return NULL;
	return entry__row(entry, struct object_row);
}

static void note_assumed(const struct grouping *grouping, struct value *notes)
{
	for (size_t i = 0; i < grouping->table.nr_rows; i++) {
		const struct object_row *row = notable_row(grouping, i);

		if (!row || !object_row__is_assumed(row))
			continue;
		value__textf(notes, NULL,
			     "All the addresses in %s are estimates: they rest on an assumption.",
			     object__label(row->key));
		return;
	}
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	note_assumed(grouping, notes);
	if (!notes || grouping->recording->heap->was_recorded)
		return;
	if (grouping->options->scope != ANALYSIS_ONE_VIEW && is_mostly_nameless(grouping) &&
	    heap_can_be_followed(grouping)) {
		value__text(notes, NULL,
			    "Most samples are on the heap or in anonymous memory. To see which lines allocated it: perf mem record --heap -- COMMAND");
		return;
	}
	for (size_t i = 0; !grouping->options->brief && i < grouping->table.nr_rows; i++) {
		const struct object_row *row = notable_row(grouping, i);
		const struct object *object = row ? row->key : NULL;

		if (!object || object->contents == CONTENTS_ONE ||
		    object->kind == OBJECT_MANAGED_HEAP)
			continue;
		value__textf(notes, NULL, "%s may hold several allocations%s.%s",
			     object__name(object), object->contents == CONTENTS_MIXED ? "" :
			     ": munmap() is traced only for root, and without it a block that takes another's place is not told from it",
			     heap_can_be_followed(grouping) ?
			     " Record with --heap to tell them apart." : "");
		return;
	}
}

static const struct view view_object = {
	.table.name = "object",
	.table.title = "Objects",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_ESTIMATES,
		COLUMN("kind", "Kind"),
		COLUMN("size", "Size"),
		COLUMN("processes", "Procs"),
		COLUMN("writers", "Writers"),
		COLUMN("pid", "Pid"),
		COLUMN("comm", "Command"),
		COLUMN("variable", "Variable"),
		COLUMN_OBJECT,
		{}
	},
	.wants = WANT_BASES,
	.in_summary = SUMMARY_TABLE,
	.estimates = true,
	.on_any_thread = true,
	.row_type = ROW_TYPE_WITH_SETS(struct object_row),
	.hash = hash,
	.add = add,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

static bool is_large(const struct row *row)
{
	return object__size(container_of(row, struct object_row, row)->key) >= SZ_1M;
}

static void conclude_hot(const struct grouping *grouping __maybe_unused,
			 struct value *summary __maybe_unused, struct value *notes)
{
	value__text(notes, NULL,
		    "These are estimates. Rare accesses escape sampling, so the other bytes are cold, and may still be in use. The sizes assume even use or Zipf's law where that fits the samples; the ranges do not.");
}

static const struct view view_hot = {
	.table.name = "hot",
	.table.title = "Hot and cold memory: the bytes that hold 50, 90 and 99% of an object's time",
	.table.if_empty = "No object of 1M or more has a sample.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES,
		{ "hot_bytes_50", "50%", "-" },
		{ "hot_bytes", "90%", "-" },
		{ "hot_bytes_99", "99%", "-" },
		{ "resident_bytes", "Resident", "-" },
		COLUMN("size", "Size"),
		COLUMN("variable", "Variable"),
		COLUMN_OBJECT,
		{}
	},
	.table.detail = "",
	.table.detail_columns = (const struct column[]){
		COLUMN("hot_bytes_50_min", "50% from"), COLUMN("hot_bytes_50_max", "to"),
		COLUMN("hot_bytes_min", "90% from"), COLUMN("hot_bytes_max", "to"),
		COLUMN("hot_bytes_99_min", "99% from"), COLUMN("hot_bytes_99_max", "to"),
		COLUMN("hot_bytes_doubt", "Unknown for"),
		{}
	},
	.rows_of = &view_object,
	.wants = WANT_BASES,
	.estimates = true,
	.on_any_thread = true,
	.row_type = ROW_TYPE_WITH_SETS(struct object_row),
	.hash = hash,
	.add = add,
	.listed = is_large,
	.describe = describe,
	.conclude = conclude_hot,
};

REGISTER_VIEWS(by_object, &view_object, &view_hot);
