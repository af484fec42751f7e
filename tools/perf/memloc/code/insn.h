/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_INSN_H
#define __PERF_MEMLOC_INSN_H

/* An instruction in terms that name no architecture. x86/decode.c fills it in. */

#include <linux/bits.h>
#include "memloc/code/x86/arch.h"

#define MAX_OPERANDS	10

/* The general-purpose registers come first. A part of a register has the number of the whole. */
enum {
	REG_VECTOR = NR_GPRS,
	REG_FLAGS = REG_VECTOR + 32,
	NR_REGS,
	REG_IP = NR_REGS,
	REG_OTHER,
	REG_NONE,
};

enum operand_kind {
	OPERAND_NONE,
	OPERAND_REGISTER,
	OPERAND_IMMEDIATE,
	OPERAND_MEMORY,
	OPERAND_ADDRESS,	/* its value is the address itself */
};

/**
 * struct operand - A register, a constant, or the memory at @reg + @index * @scale + @value.
 * @value: The constant, or the displacement. With REG_IP as the base it is the whole address.
 * @bits: The width of the operand.
 * @kind: An enum operand_kind.
 * @reg: The register, or the base of the address.
 * @shift: The lowest bit of the register that belongs to the operand.
 * @index: The index register. That of a gather or a scatter is a vector.
 * @scale: The factor of the index.
 * @address_bits: The width of @reg and @index in an address, and of their sum.
 * @mem_op: The PERF_MEM_OP_* bits of the access, or 0 if memory is not accessed.
 * @is_input: The result depends on its value.
 * @is_output: It may be written.
 * @is_implicit: The assembly text does not show it, as with the stack of a push.
 * @is_thread_local: The address counts from a base that no sample has.
 */
struct operand {
	s64	value;
	u16	bits;
	u8	kind, reg, shift, index, scale, address_bits, mem_op;
	bool	is_input, is_output, is_implicit, is_thread_local;
};

/* Where control goes after an instruction. */
enum flow {
	FLOW_NEXT,
	FLOW_BRANCH,	/* to its target, or to the next instruction */
	FLOW_CALL,	/* through code that we do not see, then to the next */
	FLOW_JUMP,	/* to its target */
	FLOW_COMPUTED,	/* to an address from a register or a table */
	FLOW_AWAY,	/* out of the function */
};

/* The instructions that addresses are computed with. */
enum insn_op {
	INSN_OTHER,
	/* dest = a */
	INSN_MOVE, INSN_SIGN_EXTEND, INSN_NEGATE,
	/* dest = a op b. A comparison is one of these with no dest. */
	INSN_ADD, INSN_SUB, INSN_MUL, INSN_AND, INSN_OR, INSN_XOR, INSN_SHL, INSN_SHR, INSN_SAR,
	INSN_SELECT,		/* dest = a or b, by the flags */
	INSN_SET,		/* dest = 0 or 1, by the flags */
	INSN_SWAP,		/* exchanges a and b */
	INSN_COMPARE_SWAP,	/* leaves the old a in REG_RESULT */
	INSN_PUSH, INSN_POP, INSN_LEAVE, INSN_CALL, INSN_RETURN,
	INSN_STRING,		/* accesses memory, and advances its own pointers */
	INSN_BIT,		/* accesses bit b, counted from a */
	INSN_TRANSLATE,		/* adds the low byte of REG_RESULT to its address */
};

/**
 * struct machine_insn - One decoded instruction.
 * @ip: Its address.
 * @target: Where it goes, if @is_direct.
 * @taken_address: The address that it computes from its own, or 0.
 * @constants: Its displacement, and a constant that it moves. They may be addresses too.
 * @flow: Where control goes.
 * @length: In bytes.
 * @is_direct: It is a jump, branch or call that holds its target.
 * @is_padding: It is of the kind that fills the room between pieces of code.
 * @op: What it computes. insn__skim() leaves out this and all that follows.
 * @bits: The width of its operation.
 * @condition: For a branch on the flags, the architecture's code of the test; or else -1.
 * @is_slow: It takes long enough by itself to explain a sample.
 * @is_locked: Its access is atomic.
 * @is_masked: A register chooses which bytes of its operand are accessed.
 * @repeats: It runs again until a counter is used up, and can be interrupted in between.
 * @reads: The general-purpose registers whose values go into its result, a bit for each.
 * @writes: Those that it may write.
 * @flags_written: The bits that it may change in the architecture's flags register.
 * @dest: What @op writes.
 * @a: The first input of @op.
 * @b: The second.
 * @nr_ops: The length of @ops.
 * @ops: All of its operands, whatever @op is.
 */
struct machine_insn {
	u64		ip, target, taken_address;
	s64		constants[2];
	enum flow	flow;
	u8		length;
	bool		is_direct, is_padding;

	u8		op, bits;
	s8		condition;
	bool		is_slow, is_locked, is_masked, repeats;
	u32		reads, writes, flags_written;
	struct operand	dest, a, b;
	u8		nr_ops;
	struct operand	ops[MAX_OPERANDS];
};

bool insn__decode(struct machine_insn *insn, const u8 *bytes, size_t size, u64 ip);
/* Faster, and enough for a control-flow graph. */
bool insn__skim(struct machine_insn *insn, const u8 *bytes, size_t size, u64 ip);
/* Writes it into @text as objdump would. */
bool insn__format(char *text, size_t room, const u8 *bytes, size_t size, u64 ip);

#define insn__for_each_op(insn, op) \
	for (const struct operand *op = (insn)->ops; op < (insn)->ops + (insn)->nr_ops; op++)

static inline u64 insn__next(const struct machine_insn *insn)
{
	return insn->ip + insn->length;
}

/* An operand that accesses memory, if possible with a PERF_MEM_OP_* bit of @prefer; or NULL. */
static inline const struct operand *insn__memory_operand(const struct machine_insn *insn,
							 unsigned int prefer)
{
	const struct operand *first = NULL;

	insn__for_each_op(insn, op) {
		if (op->mem_op & prefer)
			return op;
		if (op->mem_op && !first)
			first = op;
	}
	return first;
}

/* The number of the general-purpose register that @op is, or -1. */
static inline int operand__gpr(const struct operand *op)
{
	return op->kind == OPERAND_REGISTER && op->reg < NR_GPRS ? op->reg : -1;
}

/* A bit for each general-purpose register in @op. */
static inline u32 operand__gprs(const struct operand *op)
{
	return (BIT_ULL(op->reg) | BIT_ULL(op->index)) & GENMASK(NR_GPRS - 1, 0);
}

static inline bool operand__is_gather(const struct operand *op)
{
	return op->index >= REG_VECTOR && op->index < REG_FLAGS;
}

#endif /* __PERF_MEMLOC_INSN_H */
