/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ASSUMPTIONS_H
#define __PERF_MEMLOC_ASSUMPTIONS_H

struct recording;
struct value;

/* Adds "assumptions" to @summary, and the same sentences to @overview. */
void describe_assumptions(const struct recording *recording, struct value *summary,
			  struct value *overview);

#endif /* __PERF_MEMLOC_ASSUMPTIONS_H */
