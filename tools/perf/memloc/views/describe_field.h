/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESCRIBE_FIELD_H
#define __PERF_MEMLOC_DESCRIBE_FIELD_H

#include "memloc/types/field.h"
#include "memloc/views/view.h"

#define COLUMN_FIELD	COLUMN("field_name", "Field")

struct field_count {
	struct member		member;
	const struct field	*key;
};

DECLARE_SET(field_counts, struct field_count);

/* Counts the field of @access, if it has a type. Returns 0 or -ENOMEM. */
int field_counts__add(struct field_counts *fields, struct rows *rows, const struct access *access);
/* As describe_field() for the busiest, and "fields", the names of all in that order. */
void field_counts__describe(const struct field_counts *fields, struct value *out);

/* Appends "type", "field" and "via", and "field_name", which is the three as one name. */
void describe_field(struct value *out, const struct field *field);

/* For a row of samples with no type: appends "reason", and "label" in place of @name. */
void describe_label(struct value *out, const struct field *field, const char *name);

/* Tells of debug info that is missing or damaged, where that costs enough samples. */
void note_debug_info(const struct recording *recording, struct value *notes);

#endif /* __PERF_MEMLOC_DESCRIBE_FIELD_H */
