// SPDX-License-Identifier: GPL-2.0
/* --by function: functions, with all that is inlined. What has no name is one row a binary. */
#include <errno.h>
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/names/binary.h"
#include "memloc/names/frames.h"
#include "memloc/names/symbols.h"
#include "memloc/views/describe_code.h"
#include "memloc/views/missing_names.h"
#include "memloc/views/view.h"

/**
 * struct function_row - A function.
 * @row: Its samples.
 * @key: Its binary, and a token for the function, which is NULL if it has no name.
 * @code: One of its instructions.
 */
struct function_row {
	struct row		row;
	struct function_key {
		const void	*binary;
		const void	*function;
	}			key;
	struct instruction	code;
};

static const struct frame *function_at(struct instruction code)
{
	return frames__outermost(instruction__frames(code));
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct function_key key = {
		instruction__binary(access->code), instruction__function(access->code),
	};
	struct function_row *row;

	if (!access__counts_for_code(access))
		return 0;
	/* A JIT compiles one function many times, and DWARF may name what has no symbol. */
	if (key.binary && (!key.function || binary__is_jit(map__dso(access->code.map))))
		key.function = function_at(access->code)->function;
	/* From a jitdump, each version has a binary of its own. */
	if (key.function && binary__is_jitted(map__dso(access->code.map)))
		key.binary = NULL;
	row = rows__count(&grouping->rows, struct function_row, key, access);
	if (!row)
		return -ENOMEM;
	row->code = access->code;
	return 0;
}

static struct instruction code_of(const struct row *row)
{
	return container_of(row, struct function_row, row)->code;
}

static int identify(const struct row *row, struct strbuf *name)
{
	struct instruction code = code_of(row);

	if (function_at(code)->function)
		return add_lasting_function(name, function_at(code)->function);
	if (!code.map || binary__is_generated(map__dso(code.map)))
		return strbuf_addstr(name, "[unknown]");
	return strbuf_addf(name, "[unknown in %s]", dso__short_name(map__dso(code.map)));
}

static void describe(const struct grouping *grouping __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	struct instruction code = code_of(entry->row);
	const struct dso *dso = code.map ? map__dso(code.map) : NULL;
	struct value *function = value__text(out, "function", function_at(code)->function);
	struct value *binary = value__text(out, "binary", dso ? binary__name(dso) : NULL);

	value__flag(out, "folded", function_at(code)->folded);
	if (function)
		function->label = function_at(code)->label;
	if (binary && dso)
		binary->label = dso__short_name(dso);
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	note_missing_names(notes, grouping, NEEDS_FUNCTIONS, code_of);
}

static const struct view view_function = {
	.table.name = "function",
	.table.title = "Functions",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_ESTIMATES,
		COLUMN("binary", "Binary"),
		{ "function", "Function", "[no symbol]" },
		{}
	},
	.in_cube = true,
	.estimates = true,
	.wants = WANT_CODE | WANT_UNADDRESSED,
	.row_type = ROW_TYPE(struct function_row),
	.add = add,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

REGISTER_VIEWS(by_function, &view_function);
