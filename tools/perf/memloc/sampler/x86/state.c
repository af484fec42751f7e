// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the integer instructions that compute addresses, forwards and backwards,
 * on registers that are only partly known. Whatever an instruction that is not
 * modelled here writes becomes unknown.
 */
#include <string.h>
#include <linux/bits.h>
#include <linux/perf_event.h>
#include "memloc/sampler/x86/state.h"

#define CF	ZYDIS_CPUFLAG_CF
#define PF	ZYDIS_CPUFLAG_PF
#define ZF	ZYDIS_CPUFLAG_ZF
#define SF	ZYDIS_CPUFLAG_SF
#define OF	ZYDIS_CPUFLAG_OF
#define DF	ZYDIS_CPUFLAG_DF

void x86_state__init(struct x86_state *state, struct formula *formula, u32 offset)
{
	*state = (struct x86_state){ .formula = formula, .known_flags = ~0U };
	for (int gpr = 0; gpr < GPR_COUNT; gpr++)
		state->gpr[gpr] = formula__input(formula, gpr);
	state->flags = formula__input(formula, STOP_FLAGS);
	state->code = formula__plus(formula, formula__input(formula, STOP_IP), -(u64)offset);
}

static u16 read_register(const struct x86_state *state, ZydisRegister reg)
{
	struct formula *formula = state->formula;
	int gpr = x86_reg__gpr(reg);
	u16 value = gpr < 0 ? TERM_UNKNOWN : state->gpr[gpr];

	if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH)
		value = formula__binary(formula, OP_SHR, value, formula__constant(formula, 8));
	return formula__truncate(formula, value,
				 ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg));
}

static u16 effective_address(const struct x86_state *state, const struct x86_insn *insn,
			     const ZydisDecodedOperand *op)
{
	struct formula *formula = state->formula;
	u16 addr = TERM_ZERO, index;

	if (op->mem.base == ZYDIS_REGISTER_RIP || op->mem.base == ZYDIS_REGISTER_EIP)
		addr = formula__plus(formula, state->code, x86_insn__next(insn));
	else if (op->mem.base)
		addr = read_register(state, op->mem.base);
	if (op->mem.index) {
		index = formula__binary(formula, OP_MUL, read_register(state, op->mem.index),
					formula__constant(formula, op->mem.scale));
		addr = formula__binary(formula, OP_ADD, index, addr);
	}
	addr = formula__plus(formula, addr, op->mem.disp.value);

	/* The address-size prefix does not apply to the stack. */
	if (op->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && !x86_insn__is_string(insn))
		return addr;
	return formula__truncate(formula, addr, insn->info.address_width);
}

/* What to add to a memory operand for the instructions that go beyond it. */
static u16 hidden_offset(const struct x86_state *state, const struct x86_insn *insn,
			 const ZydisDecodedOperand *op)
{
	struct formula *formula = state->formula;
	const ZydisDecodedOperand *bit = &insn->ops[1];
	bool on_stack = op->mem.base == ZYDIS_REGISTER_RSP;
	bool hidden = op->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	u16 offset;

	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_XLAT:
		return op->mem.index ? TERM_ZERO : read_register(state, ZYDIS_REGISTER_AL);
	case ZYDIS_MNEMONIC_BT ... ZYDIS_MNEMONIC_BTS:
		if (bit->type != ZYDIS_OPERAND_TYPE_REGISTER)
			return TERM_ZERO;
		offset = formula__unary(formula, OP_SIGN_EXTEND,
					read_register(state, bit->reg.value), bit->size);
		offset = formula__binary(formula, OP_SAR, offset, formula__constant(formula, 3));
		return formula__binary(formula, OP_AND, offset,
				       formula__constant(formula, -(s64)(bit->size / 8)));
	case ZYDIS_MNEMONIC_POP:
		return formula__constant(formula, on_stack && !hidden ? op->size / 8 : 0);
	default:
		if (on_stack && hidden && (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			return formula__constant(formula, -(s64)(op->size / 8));
		return TERM_ZERO;
	}
}

u16 x86_state__address(const struct x86_state *state, const struct x86_insn *insn,
		       const ZydisDecodedOperand *op)
{
	if (x86_op__is_thread_local(op))
		return TERM_UNKNOWN;
	return formula__binary(state->formula, OP_ADD, effective_address(state, insn, op),
			       hidden_offset(state, insn, op));
}

static u16 read_memory(const struct x86_state *state, u16 addr, unsigned int bits)
{
	s64 distance;

	for (const struct slot *slot = state->slots; slot < state->slots + MAX_SLOTS; slot++) {
		if (formula__distance(state->formula, addr, slot->addr, &distance) && !distance &&
		    bits <= slot->bits)
			return formula__truncate(state->formula, slot->value, bits);
	}
	return bits && bits <= 64 ? formula__unary(state->formula, OP_LOAD, addr, bits) :
	       TERM_UNKNOWN;
}

/* A store through another pointer is taken not to hit a slot. */
static void write_memory(struct x86_state *state, struct slot store)
{
	s64 distance;

	for (struct slot *slot = state->slots; slot < state->slots + MAX_SLOTS; slot++) {
		if (formula__distance(state->formula, store.addr, slot->addr, &distance) &&
		    distance < slot->bits / 8 && distance > -(store.bits / 8))
			slot->addr = TERM_UNKNOWN;
	}
	if (store.addr == TERM_UNKNOWN || store.value == TERM_UNKNOWN)
		return;
	memmove(state->slots + 1, state->slots, (MAX_SLOTS - 1) * sizeof(store));
	state->slots[0] = store;
}

static u16 read_operand(const struct x86_state *state, const struct x86_insn *insn,
			const ZydisDecodedOperand *op)
{
	switch (op->type) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		return read_register(state, op->reg.value);
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		return formula__constant(state->formula, op->imm.value.u);
	case ZYDIS_OPERAND_TYPE_MEMORY:
		if (op->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			return effective_address(state, insn, op);
		return read_memory(state, x86_state__address(state, insn, op), op->size);
	default:
		return TERM_UNKNOWN;
	}
}

/* The operation of an instruction that combines its first two operands, or OP_CONSTANT. */
static enum term_op operation_of(const struct x86_insn *insn)
{
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_INC:
		return OP_ADD;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_DEC:
		return OP_SUB;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_TEST:
		return OP_AND;
	case ZYDIS_MNEMONIC_OR:
		return OP_OR;
	case ZYDIS_MNEMONIC_XOR:
		return OP_XOR;
	case ZYDIS_MNEMONIC_SHL:
		return OP_SHL;
	case ZYDIS_MNEMONIC_SHR:
		return OP_SHR;
	case ZYDIS_MNEMONIC_SAR:
		return OP_SAR;
	case ZYDIS_MNEMONIC_IMUL:
		/* The form with one operand writes two other registers. */
		return insn->info.operand_count_visible > 1 ? OP_MUL : OP_CONSTANT;
	default:
		return OP_CONSTANT;
	}
}

static bool counts_by_one(const struct x86_insn *insn)
{
	return insn->info.mnemonic == ZYDIS_MNEMONIC_INC ||
	       insn->info.mnemonic == ZYDIS_MNEMONIC_DEC;
}

/* The result of @insn, before it is cut to its width. The flags that it sets go to @flags. */
static u16 compute(const struct x86_state *state, const struct x86_insn *insn, u16 *flags)
{
	struct formula *formula = state->formula;
	const ZydisDecodedOperand *ops = insn->ops;
	enum term_op op = operation_of(insn);
	unsigned int bits = ops[0].size;
	u16 a, b, result;

	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return formula__unary(formula, OP_SIGN_EXTEND, read_operand(state, insn, &ops[1]),
				      ops[1].size);
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_LEA:
		return read_operand(state, insn, &ops[1]);
	default:
		if (op == OP_CONSTANT)
			return TERM_UNKNOWN;
	}

	a = read_operand(state, insn, &ops[insn->info.operand_count_visible == 3 ? 2 : 0]);
	b = counts_by_one(insn) ? TERM_ONE : read_operand(state, insn, &ops[1]);
	if (op == OP_XOR && ops[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    ops[1].type == ZYDIS_OPERAND_TYPE_REGISTER && ops[0].reg.value == ops[1].reg.value) {
		a = TERM_ZERO;
		b = TERM_ZERO;
	}
	if (op == OP_SHL || op == OP_SHR || op == OP_SAR)
		b = formula__truncate(formula, b, bits == 64 ? 6 : 5);
	if (op == OP_SAR)
		a = formula__unary(formula, OP_SIGN_EXTEND, a, bits);
	result = formula__binary(formula, op, a, b);

	if (op == OP_ADD || op == OP_SUB)
		*flags = formula__flags(formula, op == OP_ADD ? OP_ADD_FLAGS : OP_SUB_FLAGS,
					a, b, bits);
	else if (op == OP_AND || op == OP_OR || op == OP_XOR)
		*flags = formula__flags(formula, OP_SUB_FLAGS, result, TERM_ZERO, bits);
	return result;
}

static void forget_effects(struct x86_state *state, const struct x86_insn *insn)
{
	const ZydisAccessedFlags *flags = insn->info.cpu_flags;

	for (u32 left = x86_insn__written(insn); left; left &= left - 1)
		state->gpr[__ffs(left)] = TERM_UNKNOWN;
	if (flags)
		state->known_flags &= ~(flags->modified | flags->set_0 | flags->set_1 |
					flags->undefined);
}

/* The number of the register that @op is, if a write to it sets all 64 bits; or -1. */
static int whole_gpr(const ZydisDecodedOperand *op)
{
	return op->type == ZYDIS_OPERAND_TYPE_REGISTER && op->size >= 32 ?
	       x86_reg__gpr(op->reg.value) : -1;
}

void x86_state__step(struct x86_state *state, const struct x86_insn *insn)
{
	const ZydisDecodedOperand *dest = &insn->ops[0];
	u16 flags = TERM_UNKNOWN, result = compute(state, insn, &flags);

	if (result != TERM_UNKNOWN)
		result = formula__truncate(state->formula, result, dest->size);
	x86_insn__for_each_op(insn, op) {
		if (x86_insn__mem_op(insn, op) & PERF_MEM_OP_STORE)
			write_memory(state, (struct slot){
				.addr = x86_state__address(state, insn, op),
				.value = result,
				.bits = op->size,
			});
	}
	forget_effects(state, insn);

	if (result != TERM_UNKNOWN && (dest->actions & ZYDIS_OPERAND_ACTION_WRITE) &&
	    whole_gpr(dest) >= 0)
		state->gpr[whole_gpr(dest)] = result;
	if (formula__is_sure(state->formula, flags)) {
		state->flags = flags;
		state->known_flags = ZF | SF | OF | (counts_by_one(insn) ? 0 : CF);
	}
}

/* Gives a register that is not known yet the value that it must have had. */
static void infer(struct x86_state *state, int gpr, u16 value, unsigned int bits)
{
	struct formula *formula = state->formula;

	if (gpr < 0 || state->gpr[gpr] != TERM_UNKNOWN)
		return;
	/* The upper half is lost. Code that computes in 32 bits mostly keeps it zero. */
	if (bits < 64)
		value = formula__unary(formula, OP_ASSUME, formula__truncate(formula, value, bits),
				       bits);
	state->gpr[gpr] = value;
}

static void undo_arithmetic(struct x86_state *state, const struct x86_state *after,
			    const struct x86_insn *insn)
{
	struct formula *formula = state->formula;
	const ZydisDecodedOperand *dest = &insn->ops[0], *source = &insn->ops[1];
	u16 result = whole_gpr(dest) < 0 ? TERM_UNKNOWN : after->gpr[whole_gpr(dest)], other;
	enum term_op inverse = operation_of(insn) == OP_ADD ? OP_SUB : OP_ADD;

	if (result == TERM_UNKNOWN)
		return;
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_MOV) {
		infer(state, whole_gpr(source), result, dest->size);
	} else if (insn->info.mnemonic == ZYDIS_MNEMONIC_LEA) {
		if (!source->mem.index && insn->info.address_width == 64)
			infer(state, x86_reg__gpr(source->mem.base),
			      formula__plus(formula, result, -source->mem.disp.value), dest->size);
	} else {
		other = counts_by_one(insn) ? TERM_ONE : read_operand(state, insn, source);
		if (formula__is_sure(formula, other))
			infer(state, whole_gpr(dest),
			      formula__binary(formula, inverse, result, other), dest->size);
	}
}

/* With a repeat prefix this undoes the last repetition. */
static void undo_string(struct x86_state *state, const struct x86_state *after,
			const struct x86_insn *insn)
{
	struct formula *formula = state->formula;
	u64 size = insn->info.operand_width / 8;
	u16 back;

	if (!(after->known_flags & DF) || insn->info.address_width != 64)
		return;
	/* -size, or +size if the direction flag is set. */
	back = formula__binary(formula, OP_AND, after->flags, formula__constant(formula, DF));
	back = formula__binary(formula, OP_MUL, formula__not(formula, back),
			       formula__constant(formula, -2 * size));
	back = formula__plus(formula, back, size);

	x86_insn__for_each_op(insn, op) {
		if (op->type == ZYDIS_OPERAND_TYPE_MEMORY)
			infer(state, x86_reg__gpr(op->mem.base),
			      formula__binary(formula, OP_ADD, read_register(after, op->mem.base),
					      back), 64);
	}
}

void x86_state__undo(struct x86_state *state, const struct x86_insn *insn)
{
	struct formula *formula = state->formula;
	const struct x86_state after = *state;
	u64 size = insn->info.operand_width / 8;

	forget_effects(state, insn);
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		state->gpr[GPR_SP] = formula__plus(formula, after.gpr[GPR_SP], size);
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		if (insn->ops[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    insn->ops[0].visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ||
		    x86_reg__gpr(insn->ops[0].reg.value) != GPR_SP)
			state->gpr[GPR_SP] = formula__plus(formula, after.gpr[GPR_SP], -size);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		state->gpr[GPR_BP] = formula__plus(formula, after.gpr[GPR_SP], -size);
		break;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		undo_arithmetic(state, &after, insn);
		break;
	default:
		if (x86_insn__is_string(insn))
			undo_string(state, &after, insn);
	}
}

u16 x86_state__merge(struct x86_state *state, const struct x86_state *other)
{
	struct formula *formula = state->formula;
	u32 shared = state->known_flags & other->known_flags;
	u16 agree = TERM_ONE, differing;

	if (shared && state->flags != other->flags) {
		differing = formula__binary(formula, OP_XOR, state->flags, other->flags);
		agree = formula__not(formula, formula__binary(formula, OP_AND, differing,
							      formula__constant(formula, shared)));
	}
	if (shared == state->known_flags || (other->known_flags & ZF)) {
		state->flags = other->flags;
		state->known_flags = other->known_flags;
	}

	for (int gpr = 0; gpr < GPR_COUNT; gpr++) {
		u16 ours = state->gpr[gpr], theirs = other->gpr[gpr];

		if (ours == theirs || theirs == TERM_UNKNOWN)
			continue;
		if (formula__is_sure(formula, ours) && !formula__is_sure(formula, theirs))
			continue;
		if (formula__is_sure(formula, ours))
			agree = formula__both(formula, agree,
					      formula__binary(formula, OP_EQUAL, ours, theirs));
		state->gpr[gpr] = theirs;
	}
	return agree;
}

u16 x86_state__branches(const struct x86_state *state, const struct x86_insn *insn)
{
	static const u32 tested[] = { OF, CF, ZF, CF | ZF, SF, PF, SF | OF, SF | OF | ZF };
	u8 opcode = insn->info.opcode;

	/* The opcode of a jcc ends in its condition code. */
	if ((opcode >> 4 != 7 && opcode >> 4 != 8) ||
	    (tested[(opcode >> 1) & 7] & ~state->known_flags))
		return TERM_UNKNOWN;
	return formula__binary(state->formula, OP_TAKEN, state->flags,
			       formula__constant(state->formula, opcode & 15));
}
