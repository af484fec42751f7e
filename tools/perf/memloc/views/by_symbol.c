// SPDX-License-Identifier: GPL-2.0
/* --by symbol: variables. What has no name is one row for each object. */
#include <errno.h>
#include "util/symbol.h"
#include "memloc/views/view.h"

enum { PROCESSES };

static struct symbol *row__variable(const struct row *row)
{
	return (void *)(uintptr_t)row->key.word[1];
}

static int add(struct tally *tally, const struct access *access)
{
	const struct place *place = &access->place;
	u64 offset;
	struct symbol *variable = variable_at(tally->machine, place->object, place->position,
					      &offset);
	struct row *row = tally__count(tally, KEY((uintptr_t)place->object, (uintptr_t)variable),
				       access);

	if (!row || !tally__count_process(tally, &row->sets[PROCESSES], access))
		return -ENOMEM;
	return 0;
}

static bool notable(const struct row *row)
{
	return row__variable(row);
}

static void describe(const struct tally *tally, const struct entry *entry, struct value *out)
{
	const struct symbol *variable = row__variable(entry->row);

	value__text(out, "symbol", variable ? variable->name : NULL);
	value__known_if(value__bytes(out, "size", variable ? variable->end - variable->start : 0),
			variable);
	describe_object(out, row__object(entry->row));
	describe_writers(out, tally, entry->row,
			 describe_processes(out, &entry->row->sets[PROCESSES]));
}

const struct view view_symbol = {
	.name = "symbol",
	.title = "Variables",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("size", "Size"),
		{ "symbol", "Variable", "[no symbol]" },
		COLUMN_OBJECT,
		{}
	},
	.add = add,
	.notable = notable,
	.describe = describe,
};
