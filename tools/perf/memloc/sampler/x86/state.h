/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STATE_H
#define __PERF_MEMLOC_STATE_H

#include "memloc/sampler/x86/insn.h"

/* In the order of their encoding, which is also Zydis's. */
enum gpr {
	GPR_AX, GPR_CX, GPR_DX, GPR_BX, GPR_SP, GPR_BP, GPR_SI, GPR_DI, GPR_8,
	GPR_COUNT = 16,
};

/**
 * struct x86_state - A thread's registers, of which only some may be known.
 * @gpr: The general-purpose registers, indexed by enum gpr.
 * @known: Bit n is set if @gpr[n] holds the register's value.
 * @flags: The flags register.
 * @known_flags: The bits of @flags that hold their flag's value.
 */
struct x86_state {
	u64	gpr[GPR_COUNT];
	u32	known;
	u32	flags;
	u32	known_flags;
};

enum verdict {
	VERDICT_NO,
	VERDICT_YES,
	VERDICT_UNKNOWN,
};

/* The general-purpose registers that @insn may write, a bit for each. */
u32 x86_insn__written(const struct x86_insn *insn);
/* Those whose values go into its result, which an address of memory does not. */
u32 x86_insn__read(const struct x86_insn *insn);
/* Those that a memory operand's address depends on. */
u32 x86_op__address_regs(const ZydisDecodedOperand *op);

bool x86_state__get(const struct x86_state *state, ZydisRegister reg, u64 *value);
/* Sets all 64 bits of the register that @reg is part of. */
void x86_state__set(struct x86_state *state, ZydisRegister reg, u64 value);

/* Turns the state before @insn into the state after it, as far as that can be known. */
void x86_state__step(struct x86_state *state, const struct x86_insn *insn);
/* The reverse. */
void x86_state__undo(struct x86_state *state, const struct x86_insn *insn);
/* Adds what @other knows. Fails if the two contradict each other. */
bool x86_state__merge(struct x86_state *state, const struct x86_state *other);

/* These take the state before @insn. */
enum verdict x86_state__branches(const struct x86_state *state, const struct x86_insn *insn);
bool x86_state__address(const struct x86_state *state, const struct x86_insn *insn,
			const ZydisDecodedOperand *op, u64 *addr);

#endif /* __PERF_MEMLOC_STATE_H */
