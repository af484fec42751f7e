/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BOUNDS_H
#define __PERF_MEMLOC_BOUNDS_H

/* What a report says where it has kept only part of the rows. See aggregate/gate.h. */

#include "memloc/aggregate/rows.h"
#include "memloc/views/value.h"

/* Whether any sample has gone uncounted for want of a row. */
static inline bool rows__are_partial(const struct rows *rows)
{
	return rows->row_gate.turned_away;
}

/* Adds "uncounted" to a row of partial @rows. */
void describe_uncounted(struct value *out, const struct rows *rows, const struct row *row);

/* Adds what is missing from @rows to the record @partial under @name, and to @notes. */
void describe_bounds(struct value *partial, struct value *notes, const char *name,
		     const struct rows *rows);

#endif /* __PERF_MEMLOC_BOUNDS_H */
