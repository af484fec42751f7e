// SPDX-License-Identifier: GPL-2.0
/* --by kernel: the kernel's time by function. That of faults and copies is the data's instead. */
#include <errno.h>
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/names/symbols.h"
#include "memloc/views/view.h"

struct kernel_row {
	struct row		row;
	const struct symbol	*key;
};

static int add(struct grouping *grouping, const struct access *access)
{
	if (!access->in_kernel || access->in_fault || access->how == TIMER_ADDR_COPIED ||
	    !source__measures_time(access->source))
		return 0;
	return rows__count(&grouping->rows, struct kernel_row, instruction__function(access->code),
			   access) ? 0 : -ENOMEM;
}

static int identify(const struct row *row, struct strbuf *name)
{
	const struct symbol *function = container_of(row, struct kernel_row, row)->key;

	return function ? strbuf_addstr(name, function->name) : -ENOENT;
}

static void describe(const struct grouping *grouping __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	const struct symbol *function = entry__row(entry, struct kernel_row)->key;

	value__text(out, "function", function ? function->name : NULL);
}

static const struct view view_kernel = {
	.table.name = "kernel",
	.table.title = "Kernel time, other than page faults and copies",
	.table.if_empty = "The timer has no sample in the kernel. To sample there, record as root.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES,
		{ "function", "Function", "[no symbol]" },
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.wants = WANT_CODE | WANT_UNADDRESSED,
	.row_type = ROW_TYPE(struct kernel_row),
	.add = add,
	.describe = describe,
	.identify = identify,
};

REGISTER_VIEWS(by_kernel, &view_kernel);
