// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the integer instructions that compute addresses, forwards and backwards,
 * on registers that are only partly known. Whatever an instruction that is not
 * modelled here writes becomes unknown.
 */
#include <string.h>
#include <linux/perf_event.h>
#include "memloc/sampler/x86/state.h"

void x86_state__init(struct x86_state *state, struct formula *formula, u32 offset)
{
	*state = (struct x86_state){ .formula = formula, .known_flags = ~0U };
	for (int gpr = 0; gpr < NR_GPRS; gpr++)
		state->gpr[gpr] = formula__input(formula, gpr);
	state->flags = formula__input(formula, INPUT_FLAGS);
	state->code = formula__plus(formula, formula__input(formula, INPUT_IP), -(u64)offset);
}

static u16 read_register(const struct x86_state *state, u8 reg, unsigned int bits)
{
	return reg < NR_GPRS ? formula__truncate(state->formula, state->gpr[reg], bits) :
	       reg == REG_NONE ? TERM_ZERO : reg == REG_IP ? state->code : TERM_UNKNOWN;
}

static u16 effective_address(const struct x86_state *state, const struct operand *op)
{
	struct formula *formula = state->formula;
	u16 addr = read_register(state, op->reg, op->address_bits), index;

	if (op->index != REG_NONE) {
		index = formula__binary(formula, OP_MUL,
					read_register(state, op->index, op->address_bits),
					formula__constant(formula, op->scale));
		addr = formula__binary(formula, OP_ADD, index, addr);
	}
	return formula__truncate(formula, formula__plus(formula, addr, op->value),
				 op->address_bits);
}

/* What to add to a memory operand for the instructions that go beyond it. */
static u16 hidden_offset(const struct x86_state *state, const struct machine_insn *insn,
			 const struct operand *op)
{
	struct formula *formula = state->formula;
	const struct operand *bit = &insn->b;
	bool on_stack = op->reg == REG_STACK;
	u16 offset;

	switch (insn->op) {
	case INSN_TRANSLATE:
		return read_register(state, REG_RESULT, 8);
	case INSN_BIT:
		if (bit->kind != OPERAND_REGISTER)
			return TERM_ZERO;
		offset = formula__unary(formula, OP_SIGN_EXTEND,
					read_register(state, bit->reg, bit->bits), bit->bits);
		offset = formula__binary(formula, OP_SAR, offset, formula__constant(formula, 3));
		return formula__binary(formula, OP_AND, offset,
				       formula__constant(formula, -(s64)(bit->bits / 8)));
	case INSN_POP:
		return formula__constant(formula, on_stack && !op->is_implicit ? op->bits / 8 : 0);
	default:
		if (on_stack && op->is_implicit && op->is_output)
			return formula__constant(formula, -(s64)(op->bits / 8));
		return TERM_ZERO;
	}
}

u16 x86_state__address(const struct x86_state *state, const struct machine_insn *insn,
		       const struct operand *op)
{
	if (op->is_thread_local)
		return TERM_UNKNOWN;
	return formula__binary(state->formula, OP_ADD, effective_address(state, op),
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

static u16 read_operand(const struct x86_state *state, const struct machine_insn *insn,
			const struct operand *op)
{
	struct formula *formula = state->formula;
	u16 value;

	switch (op->kind) {
	case OPERAND_REGISTER:
		value = read_register(state, op->reg, 64);
		if (op->shift)
			value = formula__binary(formula, OP_SHR, value,
						formula__constant(formula, op->shift));
		return formula__truncate(formula, value, op->bits);
	case OPERAND_IMMEDIATE:
		return formula__constant(formula, op->value);
	case OPERAND_ADDRESS:
		return effective_address(state, op);
	default:
		return read_memory(state, x86_state__address(state, insn, op), op->bits);
	}
}

/* The result of @insn, before it is cut to its width. The flags that it sets go to @flags. */
static u16 compute(const struct x86_state *state, const struct machine_insn *insn, u16 *flags)
{
	struct formula *formula = state->formula;
	enum term_op op = OP_ADD + insn->op - INSN_ADD;
	unsigned int bits = insn->a.bits;
	u16 a, b, result;

	if (insn->op == INSN_OTHER || insn->op == INSN_NEGATE || insn->op > INSN_SAR)
		return TERM_UNKNOWN;
	a = read_operand(state, insn, &insn->a);
	if (insn->op == INSN_MOVE)
		return a;
	if (insn->op == INSN_SIGN_EXTEND)
		return formula__unary(formula, OP_SIGN_EXTEND, a, bits);

	b = read_operand(state, insn, &insn->b);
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

static void forget_effects(struct x86_state *state, const struct machine_insn *insn)
{
	for (u32 left = insn->writes; left; left &= left - 1)
		state->gpr[__ffs(left)] = TERM_UNKNOWN;
	state->known_flags &= ~insn->flags_written;
}

/* The number of the register that @op is, if a write to it sets all 64 bits; or -1. */
static int whole_gpr(const struct operand *op)
{
	return op->bits >= 32 ? operand__gpr(op) : -1;
}

void x86_state__step(struct x86_state *state, const struct machine_insn *insn)
{
	const struct operand *dest = &insn->dest;
	u16 flags = TERM_UNKNOWN, result = compute(state, insn, &flags);

	if (dest->kind)
		result = formula__truncate(state->formula, result, dest->bits);
	insn__for_each_op(insn, op) {
		if (op->mem_op & PERF_MEM_OP_STORE)
			write_memory(state, (struct slot){
				.addr = x86_state__address(state, insn, op),
				.value = result,
				.bits = op->bits,
			});
	}
	forget_effects(state, insn);

	if (whole_gpr(dest) >= 0)
		state->gpr[whole_gpr(dest)] = result;
	if (formula__is_sure(state->formula, flags)) {
		state->flags = flags;
		state->known_flags = (ZF | SF | OF | CF) & insn->flags_written;
	}
}

/* Gives a register that is not known yet the value that it must have had. */
static void infer(struct x86_state *state, int gpr, u16 value, unsigned int bits)
{
	struct formula *formula = state->formula;

	if (gpr < 0 || gpr >= NR_GPRS || state->gpr[gpr] != TERM_UNKNOWN)
		return;
	/* The upper half is lost. Code that computes in 32 bits mostly keeps it zero. */
	if (bits < 64)
		value = formula__unary(formula, OP_ASSUME, formula__truncate(formula, value, bits),
				       bits);
	state->gpr[gpr] = value;
}

static void undo_arithmetic(struct x86_state *state, const struct x86_state *after,
			    const struct machine_insn *insn)
{
	struct formula *formula = state->formula;
	const struct operand *dest = &insn->dest, *source = &insn->a;
	u16 result = whole_gpr(dest) < 0 ? TERM_UNKNOWN : after->gpr[whole_gpr(dest)], other;
	enum term_op inverse = insn->op == INSN_ADD ? OP_SUB : OP_ADD;

	if (result == TERM_UNKNOWN)
		return;
	if (source->kind == OPERAND_ADDRESS) {
		if (source->index == REG_NONE && source->address_bits == 64)
			infer(state, source->reg, formula__plus(formula, result, -source->value),
			      dest->bits);
	} else if (insn->op == INSN_MOVE) {
		infer(state, whole_gpr(source), result, dest->bits);
	} else {
		other = read_operand(state, insn, &insn->b);
		if (formula__is_sure(formula, other))
			infer(state, whole_gpr(dest),
			      formula__binary(formula, inverse, result, other), dest->bits);
	}
}

/* With a repeat prefix this undoes the last repetition. */
static void undo_string(struct x86_state *state, const struct x86_state *after,
			const struct machine_insn *insn)
{
	struct formula *formula = state->formula;
	u64 size = insn->bits / 8;
	u16 back;

	if (!(after->known_flags & DF) || insn__memory_operand(insn, 0)->address_bits != 64)
		return;
	/* -size, or +size if the direction flag is set. */
	back = formula__binary(formula, OP_AND, after->flags, formula__constant(formula, DF));
	back = formula__binary(formula, OP_MUL, formula__not(formula, back),
			       formula__constant(formula, -2 * size));
	back = formula__plus(formula, back, size);

	insn__for_each_op(insn, op) {
		if (op->kind == OPERAND_MEMORY)
			infer(state, op->reg,
			      formula__binary(formula, OP_ADD, after->gpr[op->reg], back), 64);
	}
}

void x86_state__undo(struct x86_state *state, const struct machine_insn *insn)
{
	struct formula *formula = state->formula;
	const struct x86_state after = *state;
	u64 size = insn->bits / 8;

	forget_effects(state, insn);
	if (insn->op == INSN_PUSH)
		state->gpr[GPR_SP] = formula__plus(formula, after.gpr[GPR_SP], size);
	else if (insn->op == INSN_POP && operand__gpr(&insn->dest) != GPR_SP)
		state->gpr[GPR_SP] = formula__plus(formula, after.gpr[GPR_SP], -size);
	else if (insn->op == INSN_LEAVE)
		state->gpr[GPR_BP] = formula__plus(formula, after.gpr[GPR_SP], -size);
	else if (insn->op == INSN_MOVE || insn->op == INSN_ADD || insn->op == INSN_SUB)
		undo_arithmetic(state, &after, insn);
	else if (insn->op == INSN_STRING)
		undo_string(state, &after, insn);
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

	for (int gpr = 0; gpr < NR_GPRS; gpr++) {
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

u16 x86_state__branches(const struct x86_state *state, const struct machine_insn *insn)
{
	static const u32 tested[] = { OF, CF, ZF, CF | ZF, SF, PF, SF | OF, SF | OF | ZF };

	if (insn->condition < 0 || (tested[insn->condition >> 1] & ~state->known_flags))
		return TERM_UNKNOWN;
	return formula__binary(state->formula, OP_TAKEN, state->flags,
			       formula__constant(state->formula, insn->condition));
}
