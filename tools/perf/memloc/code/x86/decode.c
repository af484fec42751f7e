// SPDX-License-Identifier: GPL-2.0
/* What the sampler needs to know about one x86-64 instruction. */
#include <linux/bits.h>
#include <linux/perf_event.h>
#include "memloc/code/insn.h"

static ZydisDecoder long_mode(void)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return decoder;
}

bool x86_insn__decode(struct x86_insn *insn, const u8 *bytes, size_t size, u64 ip)
{
	ZydisDecoder decoder = long_mode();

	insn->ip = ip;
	insn->bytes = bytes;
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn->info, insn->ops));
}

bool x86_insn__skim(struct x86_insn *insn, const u8 *bytes, size_t size, u64 ip)
{
	ZydisDecoder decoder = long_mode();

	insn->ip = ip;
	insn->bytes = bytes;
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size,
							  &insn->info));
}

enum flow x86_insn__flow(const struct x86_insn *insn)
{
	bool direct = insn->info.raw.imm[0].is_relative;

	switch (insn->info.meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return direct ? FLOW_BRANCH : FLOW_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return direct ? FLOW_JUMP : FLOW_AWAY;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_AWAY;
	default:
		return insn->info.mnemonic == ZYDIS_MNEMONIC_UD2 ? FLOW_AWAY : FLOW_NEXT;
	}
}

bool x86_insn__is_string(const struct x86_insn *insn)
{
	return insn->info.meta.category == ZYDIS_CATEGORY_STRINGOP;
}

bool x86_insn__repeats(const struct x86_insn *insn)
{
	return insn->info.attributes &
	       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

bool x86_insn__is_slow(const struct x86_insn *insn)
{
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_DIVPD ... ZYDIS_MNEMONIC_DIVSS:
	case ZYDIS_MNEMONIC_IDIV:
	case ZYDIS_MNEMONIC_LFENCE:
	case ZYDIS_MNEMONIC_MFENCE:
	case ZYDIS_MNEMONIC_PAUSE:
	case ZYDIS_MNEMONIC_RDRAND:
	case ZYDIS_MNEMONIC_RDSEED:
	case ZYDIS_MNEMONIC_RDTSC:
	case ZYDIS_MNEMONIC_RDTSCP:
	case ZYDIS_MNEMONIC_SQRTPD ... ZYDIS_MNEMONIC_SQRTSS:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_VDIVPD ... ZYDIS_MNEMONIC_VDIVSS:
	case ZYDIS_MNEMONIC_VSQRTPD ... ZYDIS_MNEMONIC_VSQRTSS:
		return true;
	default:
		return insn->info.meta.category == ZYDIS_CATEGORY_X87_ALU;
	}
}

unsigned int x86_insn__mem_op(const struct x86_insn *insn, const ZydisDecodedOperand *op)
{
	if (op->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    (op->mem.type != ZYDIS_MEMOP_TYPE_MEM && op->mem.type != ZYDIS_MEMOP_TYPE_VSIB))
		return 0;

	switch (insn->info.meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		return 0;
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
		return PERF_MEM_OP_LOAD | PERF_MEM_OP_PFETCH;
	default:
		return (op->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? PERF_MEM_OP_LOAD : 0) |
		       (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? PERF_MEM_OP_STORE : 0);
	}
}

const ZydisDecodedOperand *x86_insn__memory_operand(const struct x86_insn *insn,
						    unsigned int prefer)
{
	const ZydisDecodedOperand *first = NULL;

	x86_insn__for_each_op(insn, op) {
		unsigned int mem_op = x86_insn__mem_op(insn, op);

		if (mem_op & prefer)
			return op;
		if (mem_op && !first)
			first = op;
	}
	return first;
}

bool x86_insn__is_locked(const struct x86_insn *insn)
{
	/* xchg with memory is locked without the prefix. */
	return (insn->info.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
	       insn->info.mnemonic == ZYDIS_MNEMONIC_XCHG;
}

int x86_reg__gpr(ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return -1;
	return reg - ZYDIS_REGISTER_RAX;
}

static u32 gpr_bit(ZydisRegister reg)
{
	int gpr = x86_reg__gpr(reg);

	return gpr < 0 ? 0 : BIT(gpr);
}

u32 x86_op__address_regs(const ZydisDecodedOperand *op)
{
	return gpr_bit(op->mem.base) | gpr_bit(op->mem.index);
}

u32 x86_insn__written(const struct x86_insn *insn)
{
	u32 written = 0;

	x86_insn__for_each_op(insn, op) {
		if (op->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			written |= gpr_bit(op->reg.value);
		/* Zydis 4.0 does not list the pointers of cmps and scas as written. */
		if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && x86_insn__is_string(insn))
			written |= gpr_bit(op->mem.base);
	}
	return written;
}

u32 x86_insn__read(const struct x86_insn *insn)
{
	u32 read = 0;

	x86_insn__for_each_op(insn, op) {
		if (op->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (op->actions & ZYDIS_OPERAND_ACTION_MASK_READ))
			read |= gpr_bit(op->reg.value);
		if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			read |= x86_op__address_regs(op);
	}
	return read;
}
