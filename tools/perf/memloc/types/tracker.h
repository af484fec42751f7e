/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TRACKER_H
#define __PERF_MEMLOC_TRACKER_H

#include "memloc/types/body.h"
#include "memloc/types/field.h"
#include "memloc/types/origins.h"

#define TRACKER_SLOTS	48

/**
 * struct tracker - What the registers and the stack hold before an instruction.
 * @origins: The function, and what has been learnt of its untyped values.
 * @regs: The general registers.
 * @slots: The words on the stack of which something is known.
 * @slots.offset: From the stack pointer before the call.
 * @slots.value: What was last stored there.
 * @nr_slots: Their number.
 * @factors: The last value that was given to a number's factor.
 */
struct tracker {
	struct origins		*origins;
	struct absval		regs[NR_GPRS];
	struct stack_slot {
		s64		offset;
		struct absval	value;
	}			slots[TRACKER_SLOTS];
	u32			nr_slots, factors;
};

/* What a memory operand refers to. The rest has no meaning if @untyped is set. */
struct referent {
	enum untyped		untyped;
	struct typed_offset	pos;
	struct member_path	path;
	const struct field	*via;
};

/* tracker.c */
void tracker__init(struct tracker *tracker, struct origins *origins);
/* Takes in what the debug info says before @at. */
void tracker__learn(struct tracker *tracker, const struct cfg_node *at);
/* Where two paths meet. Returns whether @into changed. */
bool tracker__merge(struct tracker *into, const struct tracker *other);
struct absval tracker__read(struct tracker *tracker, u8 reg, unsigned int bits);
/* A constant in the code, which may be the address of a variable. */
struct absval tracker__constant(const struct body *body, s64 number);
struct absval tracker__address(struct tracker *tracker, const struct operand *op);
void tracker__resolve(struct tracker *tracker,
		      const struct cfg_node *at, const struct machine_insn *insn,
		      const struct operand *op, struct referent *referent);

/* step.c: moves on to after @at, which @insn is in full. */
void tracker__step(struct tracker *tracker, const struct cfg_node *at,
		   const struct machine_insn *insn);

#endif /* __PERF_MEMLOC_TRACKER_H */
