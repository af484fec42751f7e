/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REHEARSE_H
#define __PERF_MEMLOC_REHEARSE_H

#include "memloc/code/insn.h"

#define ROUNDS		4
#define MAX_ROUND	128

/**
 * struct rehearsal - How a few rounds of a loop went, on made-up values.
 * @address: What each instruction accessed in each round, or 0. Only differences matter.
 * @loads: How many loads, one after another, each of those addresses waited for.
 * @cycles: When each round's slowest result was ready.
 */
struct rehearsal {
	u64	address[MAX_ROUND][ROUNDS];
	u32	loads[MAX_ROUND][ROUNDS];
	u32	cycles[ROUNDS];
};

/* @round has the @nr instructions of one round, in the order in which they run. */
void rehearse(const struct x86_insn *round, int nr, struct rehearsal *result);

#endif /* __PERF_MEMLOC_REHEARSE_H */
