/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_OUTCOME_H
#define __PERF_MEMLOC_OUTCOME_H

#include "memloc/diff/judgement.h"

/* Adds what explains the verdict to @report: each run, the breakdown and the findings. */
void outcome__explain(struct report *report, const struct run runs[NR_SIDES],
		      const struct builds *builds);

#endif /* __PERF_MEMLOC_OUTCOME_H */
