/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TRACKER_H
#define __PERF_MEMLOC_TRACKER_H

#include "memloc/types/body.h"
#include "memloc/types/field.h"
#include "memloc/types/origins.h"

#define TRACKER_SLOTS	48

/**
 * struct tracker - What the registers and the stack hold before an instruction.
 * @origins: What has been learnt of the function's untyped values.
 * @regs: The general registers.
 * @slots: The words on the stack of which something is known.
 * @slots.offset: From the stack pointer before the call.
 * @slots.held: What was last stored there.
 * @nr_slots: Their number.
 * @factors: The last value that was given to a number's factor.
 */
struct tracker {
	struct origins *origins;
	struct held regs[BODY_REGISTERS];
	struct slot {
		s64		offset;
		struct held	held;
	} slots[TRACKER_SLOTS];
	u32 nr_slots, factors;
};

/* What a memory operand refers to. The rest has no meaning if @untyped is set. */
struct referent {
	enum untyped		untyped;
	struct spot		spot;
	struct member_path		path;
	const struct field	*via;
};

/* The number of a general register of any width, or -1. */
static inline int tracker__register(ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15 ?
	       (int)(reg - ZYDIS_REGISTER_RAX) : -1;
}

/* tracker.c */
void tracker__init(struct tracker *tracker, struct origins *origins);
/* Takes in what the debug info says before @at. */
void tracker__learn(struct tracker *tracker, const struct body *body, const struct body_insn *at);
/* Where two ways meet. Returns whether @into changed. */
bool tracker__merge(struct tracker *into, const struct tracker *other);
struct held tracker__read(struct tracker *tracker, ZydisRegister reg);
/* A constant in the code, which may be the address of a variable. */
struct held tracker__constant(const struct body *body, s64 number);
struct held tracker__address(struct tracker *tracker, const struct body *body,
			     const struct x86_insn *insn, const ZydisDecodedOperand *op);
void tracker__resolve(struct tracker *tracker, const struct body *body,
		      const struct body_insn *at, const struct x86_insn *insn,
		      const ZydisDecodedOperand *op, struct referent *referent);

/* step.c: moves on to after @at, which @insn is in full. */
void tracker__step(struct tracker *tracker, const struct body *body, const struct body_insn *at,
		   const struct x86_insn *insn);

#endif /* __PERF_MEMLOC_TRACKER_H */
