/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_COVERAGE_H
#define __PERF_MEMLOC_COVERAGE_H

struct recording;
struct value;

/* Adds its fields to @summary. @overview gets a line only for what changes the answer. */
void describe_coverage(const struct recording *recording, struct value *summary,
		       struct value *overview);

#endif /* __PERF_MEMLOC_COVERAGE_H */
