/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_INSN_H
#define __PERF_MEMLOC_INSN_H

#include <stdbool.h>
#include <linux/types.h>
#include <Zydis/Zydis.h>

/**
 * struct x86_insn - One decoded instruction.
 * @ip: Its address.
 * @bytes: Its encoding, which belongs to the caller.
 * @info: What Zydis says of the instruction as a whole.
 * @ops: Its operands, the implicit ones too. x86_insn__skim() leaves them out.
 */
struct x86_insn {
	u64			ip;
	const u8		*bytes;
	ZydisDecodedInstruction	info;
	ZydisDecodedOperand	ops[ZYDIS_MAX_OPERAND_COUNT];
};

/* Where control goes after an instruction. */
enum flow {
	FLOW_NEXT,
	FLOW_BRANCH,	/* to its target, or to the next instruction */
	FLOW_JUMP,	/* to its target */
	FLOW_CALL,	/* through code that we do not see, then to the next */
	FLOW_AWAY,	/* somewhere that the instruction does not tell */
};

bool x86_insn__decode(struct x86_insn *insn, const u8 *bytes, size_t size, u64 ip);
/* Faster, and enough for the length, the flow and the target. */
bool x86_insn__skim(struct x86_insn *insn, const u8 *bytes, size_t size, u64 ip);

enum flow x86_insn__flow(const struct x86_insn *insn);
bool x86_insn__is_string(const struct x86_insn *insn);
bool x86_insn__repeats(const struct x86_insn *insn);
/* Whether it takes long enough by itself to explain a sample. */
bool x86_insn__is_slow(const struct x86_insn *insn);

/* The PERF_MEM_OP_* bits of an operand; 0 if it does not access memory. */
unsigned int x86_insn__mem_op(const struct x86_insn *insn, const ZydisDecodedOperand *op);
/* An operand that does, if possible with one of the bits in @prefer; or NULL. */
const ZydisDecodedOperand *x86_insn__memory_operand(const struct x86_insn *insn,
						    unsigned int prefer);
bool x86_insn__is_locked(const struct x86_insn *insn);

/* The number of the general-purpose register that @reg is part of, or -1. */
int x86_reg__gpr(ZydisRegister reg);
/* The general-purpose registers that @insn may write, a bit for each. */
u32 x86_insn__written(const struct x86_insn *insn);
/* Those whose values go into its result, which an address of memory does not. */
u32 x86_insn__read(const struct x86_insn *insn);
/* Those that a memory operand's address depends on. */
u32 x86_op__address_regs(const ZydisDecodedOperand *op);

/* Whether the address counts from fs or gs, whose bases no sample has. */
static inline bool x86_op__is_thread_local(const ZydisDecodedOperand *op)
{
	return op->mem.segment == ZYDIS_REGISTER_FS || op->mem.segment == ZYDIS_REGISTER_GS;
}

static inline u64 x86_insn__next(const struct x86_insn *insn)
{
	return insn->ip + insn->info.length;
}

/* Only for FLOW_BRANCH and FLOW_JUMP. */
static inline u64 x86_insn__target(const struct x86_insn *insn)
{
	return x86_insn__next(insn) + insn->info.raw.imm[0].value.s;
}

#define x86_insn__for_each_op(insn, op) \
	for (const ZydisDecodedOperand *op = (insn)->ops; \
	     op < (insn)->ops + (insn)->info.operand_count; op++)

#endif /* __PERF_MEMLOC_INSN_H */
