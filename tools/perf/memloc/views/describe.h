/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESCRIBE_H
#define __PERF_MEMLOC_DESCRIBE_H

/* Fields that the rows of several views have. These append them to @out. */

#include "memloc/aggregate/rows.h"
#include "memloc/views/value.h"

struct access_sites;
struct footprint;

/* @total is the number of the event's samples that the view could use. */
void describe_counts(struct value *out, const struct row *row, const struct counts *counts,
		     u64 total);
/* @counts, or for the timer those of the hardware's loads in the same @row, if it has any. */
const struct counts *row__measured(const struct row *row, const struct counts *counts);
/* "share", "time_percent" and "seconds", for samples whose periods add up to @period. */
void describe_time(struct value *out, const struct source *source, double period);
/* "footprint", and "hot_bytes" with its kin. */
void describe_footprint(struct value *out, const struct footprint *footprint);
/* "estimated_level", "memory_bound_percent" and the other fields of a row with estimates. */
void describe_estimate(struct value *out, const struct counts *counts,
		       const struct access_sites *sites);
void describe_object(struct value *out, const struct object *object);
void describe_offset(struct value *out, const struct object *object, u64 position);
/* @sees_stores says whether no @writers means none, or unknown. */
void describe_writers(struct value *out, const struct row *row, u32 writers, bool sees_stores);

/* The name of @object for a sentence, also if it is NULL. */
const char *object_label(const struct object *object);
void describe_object_name(struct value *out, const char *key, const struct object *object);

#endif /* __PERF_MEMLOC_DESCRIBE_H */
