/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_OPERAND_H
#define __PERF_MEMLOC_OPERAND_H

#include "memloc/perfdata/timer_sample.h"
#include "memloc/sampler/x86/state.h"

/**
 * struct timer_access - The memory access that a timer sample stands for.
 * @how: Where the address came from, or why there is none.
 * @ip: The address of the accessing instruction, or the sample's if there is none.
 * @addr: The address of the data, or 0 if @how gives a reason for none.
 * @op: The PERF_MEM_OP_* bits of the access, or 0 if the instruction is not known.
 * @locked: The access is atomic.
 */
struct timer_access {
	enum timer_addr	how;
	u64		ip;
	u64		addr;
	unsigned int	op;
	bool		locked;
};

/* The access of @insn when it runs with @state, as @how or with the reason against. */
struct timer_access insn_access(const struct x86_insn *insn, const struct x86_state *state,
				unsigned int prefer, enum timer_addr how);

#endif /* __PERF_MEMLOC_OPERAND_H */
