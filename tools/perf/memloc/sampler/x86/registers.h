/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STOP_H
#define __PERF_MEMLOC_STOP_H

#include <linux/types.h>

/* In the order of their encoding, which is also Zydis's. */
enum gpr {
	GPR_AX, GPR_CX, GPR_DX, GPR_BX, GPR_SP, GPR_BP, GPR_SI, GPR_DI, GPR_8,
	GPR_COUNT = 16,
};

/* What a sample tells, after the general-purpose registers. */
enum stop_input {
	STOP_FLAGS = GPR_COUNT,
	STOP_IP,		/* the address of the instruction that was to run next */
	STOP_PREFERS_STORE,	/* 1 to take the store of an instruction with two accesses */
	STOP_INPUTS,
};

/**
 * struct stop - A thread at the moment when the timer stopped it.
 * @input: Its registers, indexed by enum gpr and enum stop_input.
 */
struct stop {
	u64 input[STOP_INPUTS];
};

#endif /* __PERF_MEMLOC_STOP_H */
