/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PHASE_H
#define __PERF_MEMLOC_PHASE_H

#include "memloc/estimate/totals.h"

/**
 * struct phase - A span of the run in which the same code spends its time alike.
 * @number: What --phase takes, counted from 1.
 * @start: The time of its first sample.
 * @end: That of the next phase's, or just after the last sample.
 * @sites: Its access sites, judged as if nothing else had been recorded.
 * @totals: What they add up to for the main event.
 */
struct phase {
	u32			number;
	u64			start, end;
	struct access_sites	*sites;
	struct totals		totals;
};

/*
 * Sets the phases of @sites, after access_sites__judge(). Samples with no time have none.
 * Returns 0 or -ENOMEM.
 */
int access_sites__find_phases(struct access_sites *sites);
void access_sites__forget_phases(struct access_sites *sites);

#define access_sites__for_each_phase(pos, sites)					\
	for (const struct phase *pos = (sites)->phases;					\
	     pos < (sites)->phases + (sites)->nr_phases; pos++)

#endif /* __PERF_MEMLOC_PHASE_H */
