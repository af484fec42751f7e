// SPDX-License-Identifier: GPL-2.0
/* What the sampler needs to know about one x86-64 instruction. */
#include <linux/perf_event.h>
#include "memloc/sampler/x86/insn.h"

static const ZydisDecoder *decoder(void)
{
	static ZydisDecoder long_mode;
	static bool ready;

	if (!ready)
		ZydisDecoderInit(&long_mode, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ready = true;
	return &long_mode;
}

bool x86_insn__decode(struct x86_insn *insn, const u8 *bytes, size_t size, u64 ip)
{
	insn->ip = ip;
	insn->bytes = bytes;
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder(), bytes, size, &insn->info, insn->ops));
}

bool x86_insn__skim(struct x86_insn *insn, const u8 *bytes, size_t size, u64 ip)
{
	insn->ip = ip;
	insn->bytes = bytes;
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder(), NULL, bytes, size,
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
