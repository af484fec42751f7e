/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ADVICE_H
#define __PERF_MEMLOC_ADVICE_H

struct trails;
struct value;

/* Adds the findings that rest on the estimates, and on no view's table. */
void trails__advise(const struct trails *trails, struct value *findings);

#endif /* __PERF_MEMLOC_ADVICE_H */
