/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STATE_H
#define __PERF_MEMLOC_STATE_H

#include "memloc/code/insn.h"
#include "memloc/sampler/x86/formula.h"

#define MAX_SLOTS	4

/**
 * struct slot - A store. Unoptimized code passes its values on through the stack.
 * @addr: The term for its address, or TERM_UNKNOWN in a slot that is not in use.
 * @value: The term for what it stored.
 * @bits: Its width.
 */
struct slot {
	u16 addr, value;
	u16 bits;
};

/**
 * struct x86_state - A thread's registers at some point, as terms of the sampled ones.
 * @formula: Holds the terms.
 * @code: The term for the address of the code. Instructions are decoded as if
 *	that were 0.
 * @gpr: The general-purpose registers, by their numbers. Any can be TERM_UNKNOWN.
 * @flags: The flags register.
 * @known_flags: The bits of @flags that hold their flag's value.
 * @slots: The latest stores, the newest first.
 */
struct x86_state {
	struct formula	*formula;
	u16		code;
	u16		gpr[NR_GPRS];
	u16		flags;
	u32		known_flags;
	struct slot	slots[MAX_SLOTS];
};

/* The state of a thread that was stopped before the instruction at @offset. */
void x86_state__init(struct x86_state *state, struct formula *formula, u32 offset);

/* Turns the state before @insn into the state after it, as far as that can be known. */
void x86_state__step(struct x86_state *state, const struct machine_insn *insn);
/* The reverse. */
void x86_state__undo(struct x86_state *state, const struct machine_insn *insn);

/* Compiled code reads a register after a call only if the call keeps it, or returns in it. */
static inline void x86_state__skip_call(struct x86_state *state)
{
	state->gpr[GPR_AX] = TERM_UNKNOWN;
	state->gpr[GPR_DX] = TERM_UNKNOWN;
	state->known_flags = 0;
}

/* Adds what @other knows. Returns the condition that the two do not contradict each other. */
u16 x86_state__merge(struct x86_state *state, const struct x86_state *other);

/* These take the state before @insn. The condition that it branches is sure, or unknown. */
u16 x86_state__branches(const struct x86_state *state, const struct machine_insn *insn);
u16 x86_state__address(const struct x86_state *state, const struct machine_insn *insn,
		       const struct operand *op);

#endif /* __PERF_MEMLOC_STATE_H */
