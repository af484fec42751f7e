/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REHEARSE_H
#define __PERF_MEMLOC_REHEARSE_H

#include "memloc/code/cfg.h"

#define ITERATIONS	4

/**
 * struct rehearsal - How a few iterations of a loop went, on made-up values.
 * @address: What each instruction accessed in each iteration, or 0. Only differences matter.
 * @loads: How many loads, one after another, each of those addresses waited for.
 * @cycles: When each iteration's slowest result was ready.
 */
struct rehearsal {
	u64	address[MAX_ITERATION][ITERATIONS];
	u32	loads[MAX_ITERATION][ITERATIONS];
	u32	cycles[ITERATIONS];
};

/* @insns has the @nr instructions of one iteration, in the order in which they run. */
void rehearse(const struct machine_insn *insns, int nr, struct rehearsal *result);

#endif /* __PERF_MEMLOC_REHEARSE_H */
