// SPDX-License-Identifier: GPL-2.0
/* --by symbol: variables. What has no name is one row for each object. */
#include <errno.h>
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/views/describe.h"
#include "memloc/views/missing_names.h"
#include "memloc/views/users.h"
#include "memloc/views/view.h"

struct variable_row {
	struct row			row;
	struct variable_key {
		const struct object	*object;
		const struct symbol	*variable;
	}				key;
	struct {
		struct users		users;
	}				sets;
};

static struct variable_key key_of(const struct access *access)
{
	return (struct variable_key){ access->place.object, access->variable };
}

static u64 hash(const struct grouping *grouping __maybe_unused, const struct access *access)
{
	return key__hash_of(key_of(access));
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct variable_row *row = rows__findnew(&grouping->rows, struct variable_row,
						 key_of(access));

	/* Of a row with no variable, a summary needs only the samples, for its notes. */
	if (row && !access->variable && grouping->options->scope == ANALYSIS_SUMMARY) {
		row->row.counts.samples++;
		return 0;
	}
	row = rows__count_in(&grouping->rows, (struct row *)row, access);
	return row && users__count(&row->sets.users, &grouping->rows, access) ? 0 : -ENOMEM;
}

static bool notable(const struct row *row)
{
	return container_of(row, struct variable_row, row)->key.variable;
}

/* A variable goes by its name alone, so that its binary may be renamed. */
static int identify(const struct row *row, struct strbuf *name)
{
	const struct variable_key *key = &container_of(row, struct variable_row, row)->key;

	if (key->variable)
		return strbuf_addstr(name, key->variable->name);
	return key->object ? object__lasting_name(key->object, name) : -ENOENT;
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct variable_row *row = entry__row(entry, struct variable_row);
	const struct symbol *variable = row->key.variable;

	value__text(out, "symbol", variable ? variable->name : NULL);
	value__known_if(value__bytes(out, "size", variable ? variable->end - variable->start : 0),
			variable);
	describe_object(out, row->key.object);
	describe_writers(out, entry->row, users__describe(&row->sets.users, out),
			 grouping->sees_stores);
}

static struct instruction binary_of(const struct row *row)
{
	const struct object *object = container_of(row, struct variable_row, row)->key.object;

	if (!object || object->kind != OBJECT_BINARY)
		return (struct instruction){};
	return (struct instruction){ .map = object->map };
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	note_missing_names(notes, grouping, NEEDS_FILE, binary_of);
}

static const struct view view_symbol = {
	.table.name = "symbol",
	.table.title = "Variables",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_ESTIMATES,
		COLUMN("size", "Size"),
		{ "symbol", "Variable", "[no symbol]" },
		COLUMN_OBJECT,
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.in_cube = true,
	.estimates = true,
	.on_any_thread = true,
	.wants = WANT_VARIABLE | WANT_BASES,
	.row_type = ROW_TYPE_WITH_SETS(struct variable_row),
	.hash = hash,
	.add = add,
	.notable = notable,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

REGISTER_VIEWS(by_symbol, &view_symbol);
