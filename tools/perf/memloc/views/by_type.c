// SPDX-License-Identifier: GPL-2.0
/* --by type: the struct that was accessed. Samples with no type get a row for each reason. */
#include <errno.h>
#include <stdlib.h>
#include "util/strbuf.h"
#include "memloc/views/describe_field.h"

struct type_row {
	struct row			row;
	struct type_key {
		struct type		*type;
		u64			untyped;
	}				key;
	struct {
		struct field_counts	fields;
	}				sets;
};

static int add(struct grouping *grouping, const struct access *access)
{
	struct type_row *row;
	struct type_key key;

	if (!access->field)
		return 0;
	key = (struct type_key){ access->field->type, access->field->untyped };
	row = rows__count(&grouping->rows, struct type_row, key, access);
	return row ? field_counts__add(&row->sets.fields, &grouping->rows, access) : -ENOMEM;
}

static int identify(const struct row *row, struct strbuf *name)
{
	struct type *type = container_of(row, struct type_row, row)->key.type;

	return type ? strbuf_addstr(name, type__name(type)) : -ENOENT;
}

static void describe(const struct grouping *grouping __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	const struct type_row *row = entry__row(entry, struct type_row);
	struct field_count *fields = value__require(out, set__by_samples(&row->sets.fields));
	struct type *type = row->key.type;
	struct value *list;

	value__text(out, "type", type ? type__name(type) : NULL);
	value__known_if(value__count(out, "size", type ? type->size : 0), type && type->size);
	describe_label(out, field__untyped(row->key.untyped), type ? type__label(type) : NULL);

	list = value__list(out, "fields");
	for (struct field_count *count = fields; count && count->member.samples; count++) {
		if (count->key->path)
			value__text(list, NULL, count->key->path);
	}
	free(fields);
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	/* Otherwise the fields' view is there too, and says it. */
	if (grouping->options->scope == ANALYSIS_ONE_VIEW)
		note_debug_info(grouping->recording, notes);
}

static const struct view view_type = {
	.table.name = "type",
	.table.title = "Types",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_LATENCY, COLUMN_ESTIMATES,
		COLUMN("size", "Size"),
		COLUMN("fields", "Fields"),
		COLUMN("label", "Type"),
		{}
	},
	.in_cube = true,
	.estimates = true,
	.counts_stalls = true,
	.on_any_thread = true,
	.wants = WANT_FIELD | WANT_UNADDRESSED,
	.row_type = ROW_TYPE_WITH_SETS(struct type_row),
	.add = add,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

REGISTER_VIEWS(by_type, &view_type);
