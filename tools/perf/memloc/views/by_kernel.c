// SPDX-License-Identifier: GPL-2.0
/* --by kernel: the kernel's time by function. That of faults and copies is the data's instead. */
#include <errno.h>
#include "util/evsel.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/names/symbols.h"
#include "memloc/views/describe_code.h"
#include "memloc/views/view.h"

struct kernel_row {
	struct row		row;
	const struct symbol	*key;
};

static int add(struct grouping *grouping, const struct access *access)
{
	if (!access->in_kernel || access->in_fault || access->how == TIMER_ADDR_COPIED ||
	    !access__counts_for_code(access))
		return 0;
	return rows__count(&grouping->rows, struct kernel_row, instruction__function(access->code),
			   access) ? 0 : -ENOMEM;
}

static int finish(struct grouping *grouping)
{
	const struct source *main = grouping->recording->main_source;

	if (main && !source__measures_time(main))
		grouping->table.title = "Samples in the kernel";
	if (main && main->evsel->core.attr.exclude_kernel)
		grouping->table.if_empty =
			"The kernel was not sampled. For that, record as root and without -U.";
	return 0;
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
	.table.if_empty = "No sample is in the kernel.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		{ "function", "Function", "[no symbol]" },
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.in_cube = true,
	.wants = WANT_CODE | WANT_UNADDRESSED,
	.row_type = ROW_TYPE(struct kernel_row),
	.add = add,
	.finish = finish,
	.describe = describe,
	.identify = identify,
};

REGISTER_VIEWS(by_kernel, &view_kernel);
