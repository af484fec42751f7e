// SPDX-License-Identifier: GPL-2.0
/* --by field: the member of a struct that was accessed. */
#include <errno.h>
#include "util/strbuf.h"
#include "memloc/views/describe_field.h"

struct field_row {
	struct row		row;
	const struct field	*key;
};

static int add(struct grouping *grouping, const struct access *access)
{
	if (access->field && !rows__count(&grouping->rows, struct field_row, access->field, access))
		return -ENOMEM;
	return 0;
}

static bool notable(const struct row *row)
{
	const struct field *field = container_of(row, struct field_row, row)->key;

	return field->path || field->via;
}

static int identify(const struct row *row, struct strbuf *name)
{
	const struct field *field = container_of(row, struct field_row, row)->key;

	if (!field->type)
		return -ENOENT;
	return strbuf_addf(name, "%s.%s %s", type__name(field->type), field->path ?: "",
			   field__name(field->via) ?: "");
}

static void describe(const struct grouping *grouping __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	const struct field *field = entry__row(entry, struct field_row)->key;

	describe_field(out, field);
	value__known_if(value__count(out, "offset", field->offset), field->path);
	value__known_if(value__count(out, "size", field->size), field->size);
	describe_label(out, field, field__name(field));
}

static void conclude(const struct grouping *grouping, struct value *summary, struct value *notes)
{
	u64 samples[UNTYPED_MAX] = {};
	struct value *reasons;

	rows__for_each(struct field_row, row, &grouping->rows) {
		for (const struct counts *counts = &row->row.counts; counts; counts = counts->next)
			samples[row->key->untyped] += counts->samples;
	}
	value__count(summary, "with_type", samples[UNTYPED_NOT]);
	reasons = value__record(summary, "without_type");
	for (int reason = UNTYPED_NOT + 1; reason < UNTYPED_MAX; reason++) {
		if (samples[reason])
			value__count(reasons, untyped__key(reason), samples[reason]);
	}
	note_debug_info(grouping->recording, notes);
}

static const struct view view_field = {
	.table.name = "field",
	.table.title = "Fields",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_LATENCY, COLUMN_ESTIMATES,
		COLUMN("offset", "Offset"),
		COLUMN("size", "Size"),
		COLUMN("label", "Field"),
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.in_cube = true,
	.estimates = true,
	.counts_stalls = true,
	.on_any_thread = true,
	.wants = WANT_FIELD | WANT_UNADDRESSED,
	.row_type = ROW_TYPE(struct field_row),
	.add = add,
	.notable = notable,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

REGISTER_VIEWS(by_field, &view_field);
