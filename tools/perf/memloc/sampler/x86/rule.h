/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RULE_H
#define __PERF_MEMLOC_RULE_H

#include "memloc/perfdata/timer_sample.h"

/**
 * struct rule - One answer to the question which access a sample stands for.
 * @when: The term for the condition under which this is the answer.
 * @addr: The term for the address of the data, if @how is a kind of address.
 * @proof: For a reloaded address, the term for the condition that the data there
 *	explains what the instruction left in its register.
 * @step: The term for the bytes by which a loop advances the address, or TERM_UNKNOWN.
 * @progress: For an indirect access, the term for a register that sweeps its indexes.
 * @advance: By how much that changes in each iteration, or 0 if there is none.
 * @counter: With @step or @progress, the term for the distance of the loop's counter from its end.
 * @pace: By how much that changes in each iteration; 0 if unknown, and -1 with no counter.
 * @base: The term for the array's address, in case the index is lost; or TERM_UNKNOWN.
 * @how: An enum timer_addr: where the address comes from, or why there is none.
 * @op: The PERF_MEM_OP_* bits of the access, or 0 if there is no such instruction.
 * @locked: The access is atomic.
 * @assumed: The address is right only if a loop goes on, or a pointer has not changed.
 * @distance: The address of the accessing instruction, less the sample's IP.
 */
struct rule {
	u16	when;
	u16	addr;
	u16	proof;
	u16	step, progress, counter, base;
	s16	advance, pace;
	u8	how;
	u8	op;
	bool	locked, assumed;
	s32	distance;
};

#endif /* __PERF_MEMLOC_RULE_H */
