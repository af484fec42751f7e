// SPDX-License-Identifier: GPL-2.0
/* The access that one instruction makes, given the registers that it runs with. */
#include "memloc/sampler/x86/operand.h"

struct timer_access insn_access(const struct x86_insn *insn, const struct x86_state *state,
				unsigned int prefer, enum timer_addr how)
{
	const ZydisDecodedOperand *op = x86_insn__memory_operand(insn, prefer);
	struct timer_access access = { .how = TIMER_ADDR_NO_OPERAND, .ip = insn->ip };
	u64 addr;

	if (!op)
		return access;
	access.op = x86_insn__mem_op(insn, op);
	access.locked = x86_insn__is_locked(insn);

	if (op->mem.segment == ZYDIS_REGISTER_FS || op->mem.segment == ZYDIS_REGISTER_GS) {
		access.how = TIMER_ADDR_SEGMENT;
	} else if (op->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
		access.how = TIMER_ADDR_GATHER;
	} else if (!x86_state__address(state, insn, op, &addr)) {
		access.how = TIMER_ADDR_OVERWRITTEN;
	} else {
		access.how = how;
		access.addr = addr;
	}
	return access;
}
