// SPDX-License-Identifier: GPL-2.0
#include "memloc/views/bounds.h"

void describe_uncounted(struct value *out, const struct rows *rows, const struct row *row)
{
	if (rows__are_partial(rows))
		value__count(out, "uncounted", row->pass.uncounted);
}

void describe_bounds(struct value *partial, struct value *notes, const char *name,
		     const struct rows *rows)
{
	const struct gate *of_rows = &rows->row_gate, *of_members = &rows->member_gate;
	struct value *fields;

	if (!of_rows->turned_away && !of_members->turned_away)
		return;
	fields = value__record(partial, name);
	value__count(fields, "row_error", of_rows->turned_away ? of_rows->bar : 0);
	value__count(fields, "list_error", of_members->turned_away ? of_members->bar : 0);

	if (of_rows->turned_away)
		value__textf(notes, NULL,
			     "By %s, there were too many rows to keep, so counts are estimates. A row can lack as many samples as Uncounted says, and rows of up to %llu samples may be missing. --by %s --top 0 keeps all.",
			     name, (unsigned long long)of_rows->bar, name);
	if (of_members->turned_away)
		value__textf(notes, NULL,
			     "By %s, the lists of a row's users and objects are estimates: each entry can lack up to %llu samples, and smaller ones may be missing.",
			     name, (unsigned long long)of_members->bar);
}
