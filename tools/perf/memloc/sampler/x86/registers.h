/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REGISTERS_H
#define __PERF_MEMLOC_REGISTERS_H

#include <Zydis/Zydis.h>
#include "memloc/code/x86/arch.h"

#define CF	ZYDIS_CPUFLAG_CF
#define PF	ZYDIS_CPUFLAG_PF
#define ZF	ZYDIS_CPUFLAG_ZF
#define SF	ZYDIS_CPUFLAG_SF
#define OF	ZYDIS_CPUFLAG_OF
#define DF	ZYDIS_CPUFLAG_DF
#define RF	ZYDIS_CPUFLAG_RF

/* What a sample tells, after the general-purpose registers. */
enum sample_input {
	INPUT_FLAGS = NR_GPRS,
	INPUT_IP,		/* the address of the instruction that was to run next */
	INPUT_PREFERS_STORE,	/* 1 to take the store of an instruction with two accesses */
	NR_INPUTS,
};

/**
 * struct registers - A thread at the moment when the timer stopped it.
 * @input: Its registers, indexed by their numbers and enum sample_input.
 */
struct registers {
	u64 input[NR_INPUTS];
};

#endif /* __PERF_MEMLOC_REGISTERS_H */
