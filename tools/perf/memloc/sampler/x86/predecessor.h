/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PAST_H
#define __PERF_MEMLOC_PAST_H

#include "memloc/sampler/x86/plan_builder.h"

/* The most instructions that are run again. */
#define MAX_REPLAY	24

/**
 * struct past - An instruction that may have been the last to run before a sample.
 * @insn: The instruction.
 * @state: What is known of the registers before it.
 * @fits: The condition that the sampled registers can have come about this way.
 */
struct past {
	struct x86_insn		insn;
	struct x86_state	state;
	u16			fits;
};

/*
 * Fills in @past for the instruction at @offset, from up to @depth instructions that
 * end with it. If it is a branch after a compare with memory, @past is the compare.
 */
bool past__replay(struct past *past, struct draft *draft, u32 offset, unsigned int depth);

#endif /* __PERF_MEMLOC_PAST_H */
