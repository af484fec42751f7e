/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESCRIBE_COST_H
#define __PERF_MEMLOC_DESCRIBE_COST_H

/* The fields that say what a row costs. These append them to @out. */

#include "memloc/aggregate/rows.h"
#include "memloc/views/value.h"

/* "share", "time_percent" and "seconds", for samples whose periods add up to @period. */
void describe_time(struct value *out, const struct source *source, double period);
/* "footprint", "pattern", "estimated_level", "memory_bound_percent" and "fault_percent". */
void describe_estimate(struct value *out, const struct counts *counts);

#endif /* __PERF_MEMLOC_DESCRIBE_COST_H */
