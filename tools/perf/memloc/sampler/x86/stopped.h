/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STOPPED_H
#define __PERF_MEMLOC_STOPPED_H

#include "memloc/sampler/x86/routine.h"
#include "memloc/sampler/x86/state.h"

/**
 * struct stop - A thread at the moment when the timer stopped it.
 * @routine: The code around @ip.
 * @base: The address at which the thread sees the first byte of @routine.
 * @ip: The address of the instruction that was to run next.
 * @state: The thread's registers.
 * @prefer: If an instruction makes two accesses, the one that has one of these
 *	PERF_MEM_OP_* bits is taken.
 */
struct stop {
	const struct routine	*routine;
	u64			base;
	u64			ip;
	struct x86_state	state;
	unsigned int		prefer;
};

#endif /* __PERF_MEMLOC_STOPPED_H */
