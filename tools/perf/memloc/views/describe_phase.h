/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESCRIBE_PHASE_H
#define __PERF_MEMLOC_DESCRIBE_PHASE_H

/* Fields about the verdict of a run or of a phase. These append them to @out. */

#include "memloc/estimate/phase.h"
#include "memloc/views/value.h"

/* The time that is lost as @lost and @range, then "limit" and "time". */
void describe_totals(struct value *out, const struct totals *totals, const char *lost,
		     const char *range);
/* A text such as "dram 58%  compute 38%". */
void describe_breakdown(struct value *out, const char *key, const struct totals *totals);
/* "phase", "start", "end", "verdict", its totals, "function" and "source". */
void describe_phase(struct value *out, const struct phase *phase);

/* What to call the function that has most of the time of @phase. */
const char *phase__label(const struct phase *phase);

#endif /* __PERF_MEMLOC_DESCRIBE_PHASE_H */
