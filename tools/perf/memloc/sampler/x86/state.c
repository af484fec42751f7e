// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the integer instructions that compute addresses, forwards and backwards,
 * on registers that are only partly known. Memory is never read, and whatever
 * an instruction that is not modelled here writes becomes unknown.
 */
#include <linux/bits.h>
#include <linux/compiler.h>
#include "memloc/sampler/x86/state.h"

#define CF	ZYDIS_CPUFLAG_CF
#define PF	ZYDIS_CPUFLAG_PF
#define ZF	ZYDIS_CPUFLAG_ZF
#define SF	ZYDIS_CPUFLAG_SF
#define OF	ZYDIS_CPUFLAG_OF
#define DF	ZYDIS_CPUFLAG_DF

static u64 truncate_to(u64 value, unsigned int bits)
{
	return bits < 64 ? value & (BIT_ULL(bits) - 1) : value;
}

static u64 sign_extend(u64 value, unsigned int bits)
{
	return (s64)(value << (64 - bits)) >> (64 - bits);
}

/* The index in gpr[], or -1 for another kind of register. */
static int gpr_of(ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return -1;
	return reg - ZYDIS_REGISTER_RAX;
}

static u32 gpr_bit(ZydisRegister reg)
{
	int gpr = gpr_of(reg);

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

bool x86_state__get(const struct x86_state *state, ZydisRegister reg, u64 *value)
{
	if (!(state->known & gpr_bit(reg)))
		return false;
	*value = state->gpr[gpr_of(reg)];
	if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH)
		*value >>= 8;
	*value = truncate_to(*value, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg));
	return true;
}

static void write_gpr(struct x86_state *state, int gpr, u64 value)
{
	state->gpr[gpr] = value;
	state->known |= BIT(gpr);
}

void x86_state__set(struct x86_state *state, ZydisRegister reg, u64 value)
{
	if (gpr_bit(reg))
		write_gpr(state, gpr_of(reg), value);
}

static bool effective_address(const struct x86_state *state, const struct x86_insn *insn,
			      const ZydisDecodedOperand *op, u64 *addr)
{
	u64 base = 0, index = 0;

	if (op->mem.base == ZYDIS_REGISTER_RIP || op->mem.base == ZYDIS_REGISTER_EIP)
		base = x86_insn__next(insn);
	else if (op->mem.base && !x86_state__get(state, op->mem.base, &base))
		return false;
	if (op->mem.index && !x86_state__get(state, op->mem.index, &index))
		return false;

	*addr = base + index * op->mem.scale + op->mem.disp.value;
	/* The address-size prefix does not apply to the stack. */
	if (op->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN || x86_insn__is_string(insn))
		*addr = truncate_to(*addr, insn->info.address_width);
	return true;
}

static bool read_op(const struct x86_state *state, const struct x86_insn *insn,
		    const ZydisDecodedOperand *op, u64 *value)
{
	switch (op->type) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		return x86_state__get(state, op->reg.value, value);
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		*value = op->imm.value.u;
		return true;
	case ZYDIS_OPERAND_TYPE_MEMORY:
		return op->mem.type == ZYDIS_MEMOP_TYPE_AGEN &&
		       effective_address(state, insn, op, value);
	default:
		return false;
	}
}

/* What to add to a memory operand for the instructions that go beyond it. */
static bool hidden_offset(const struct x86_state *state, const struct x86_insn *insn,
			  const ZydisDecodedOperand *op, u64 *offset)
{
	const ZydisDecodedOperand *bit = &insn->ops[1];
	bool on_stack = op->mem.base == ZYDIS_REGISTER_RSP;
	bool hidden = op->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;

	*offset = 0;
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_XLAT:
		return op->mem.index || x86_state__get(state, ZYDIS_REGISTER_AL, offset);
	case ZYDIS_MNEMONIC_BT ... ZYDIS_MNEMONIC_BTS:
		if (bit->type != ZYDIS_OPERAND_TYPE_REGISTER)
			return true;
		if (!x86_state__get(state, bit->reg.value, offset))
			return false;
		*offset = ((s64)sign_extend(*offset, bit->size) >> 3) & -(s64)(bit->size / 8);
		return true;
	case ZYDIS_MNEMONIC_POP:
		if (on_stack && !hidden)
			*offset = op->size / 8;
		return true;
	default:
		if (on_stack && hidden && (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			*offset = -(s64)(op->size / 8);
		return true;
	}
}

bool x86_state__address(const struct x86_state *state, const struct x86_insn *insn,
			const ZydisDecodedOperand *op, u64 *addr)
{
	u64 offset;

	if (!effective_address(state, insn, op, addr) || !hidden_offset(state, insn, op, &offset))
		return false;
	*addr += offset;
	return true;
}

struct outcome {
	u64	value;
	bool	sets_flags, carry, overflow;
};

static struct outcome sum(u64 a, u64 b, unsigned int bits, bool subtract)
{
	u64 value = truncate_to(subtract ? a - b : a + b, bits);

	return (struct outcome){
		.value = value,
		.sets_flags = true,
		.carry = subtract ? a < b : value < a,
		.overflow = ((a ^ value) & (subtract ? a ^ b : ~(a ^ b))) >> (bits - 1) & 1,
	};
}

static bool compute(const struct x86_state *state, const struct x86_insn *insn,
		    struct outcome *out)
{
	const ZydisDecodedOperand *ops = insn->ops;
	unsigned int bits = ops[0].size, count;
	bool have_a, have_b;
	u64 a = 0, b = 0;

	if (insn->info.operand_count < 2 || ops[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    gpr_of(ops[0].reg.value) < 0 || !bits)
		return false;
	have_a = read_op(state, insn, &ops[0], &a);
	have_b = read_op(state, insn, &ops[1], &b);
	b = truncate_to(b, bits);
	count = b & (bits == 64 ? 63 : 31);
	*out = (struct outcome){};

	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		out->value = sign_extend(b, ops[1].size);
		return have_b;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_LEA:
		out->value = b;
		return have_b;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		*out = sum(a, 1, bits, insn->info.mnemonic == ZYDIS_MNEMONIC_DEC);
		return have_a;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_CMP:
		*out = sum(a, b, bits, insn->info.mnemonic != ZYDIS_MNEMONIC_ADD);
		break;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_TEST:
		*out = (struct outcome){ .value = a & b, .sets_flags = true };
		break;
	case ZYDIS_MNEMONIC_OR:
		*out = (struct outcome){ .value = a | b, .sets_flags = true };
		break;
	case ZYDIS_MNEMONIC_XOR:
		*out = (struct outcome){ .value = a ^ b, .sets_flags = true };
		if (ops[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    ops[1].reg.value == ops[0].reg.value)
			return true;
		break;
	case ZYDIS_MNEMONIC_SHL:
		out->value = a << count;
		break;
	case ZYDIS_MNEMONIC_SHR:
		out->value = a >> count;
		break;
	case ZYDIS_MNEMONIC_SAR:
		out->value = (s64)sign_extend(a, bits) >> count;
		break;
	case ZYDIS_MNEMONIC_IMUL:
		/* The form with one operand writes two other registers. */
		if (insn->info.operand_count_visible == 1)
			return false;
		if (insn->info.operand_count_visible == 3)
			have_a = read_op(state, insn, &ops[2], &a);
		out->value = a * b;
		break;
	default:
		return false;
	}
	return have_a && have_b;
}

static void forget_effects(struct x86_state *state, const struct x86_insn *insn)
{
	const ZydisAccessedFlags *flags = insn->info.cpu_flags;

	state->known &= ~x86_insn__written(insn);
	if (flags)
		state->known_flags &= ~(flags->modified | flags->set_0 | flags->set_1 |
					flags->undefined);
}

void x86_state__step(struct x86_state *state, const struct x86_insn *insn)
{
	const ZydisDecodedOperand *dest = &insn->ops[0];
	struct outcome out;
	bool computed = compute(state, insn, &out);
	u32 set = ZF | SF | OF | CF;

	forget_effects(state, insn);
	if (!computed)
		return;

	out.value = truncate_to(out.value, dest->size);
	/* A narrower write keeps the rest of the register, which is not worth modelling. */
	if ((dest->actions & ZYDIS_OPERAND_ACTION_WRITE) && dest->size >= 32)
		x86_state__set(state, dest->reg.value, out.value);
	if (!out.sets_flags)
		return;

	if (insn->info.mnemonic == ZYDIS_MNEMONIC_INC || insn->info.mnemonic == ZYDIS_MNEMONIC_DEC)
		set &= ~CF;
	state->known_flags |= set;
	state->flags &= ~set;
	state->flags |= set & ((out.value ? 0 : ZF) | (out.value >> (dest->size - 1) ? SF : 0) |
			       (out.overflow ? OF : 0) | (out.carry ? CF : 0));
}

/* Restores a register to which the instruction added @delta. */
static void unadd(struct x86_state *before, const struct x86_state *after, ZydisRegister reg,
		  s64 delta)
{
	if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_GPR64 && (after->known & gpr_bit(reg)))
		x86_state__set(before, reg, after->gpr[gpr_of(reg)] - delta);
}

void x86_state__undo(struct x86_state *state, const struct x86_insn *insn)
{
	const ZydisDecodedOperand *ops = insn->ops;
	const struct x86_state after = *state;
	s64 size = insn->info.operand_width / 8;
	ZydisRegister dest = ZYDIS_REGISTER_NONE;

	forget_effects(state, insn);
	if (insn->info.operand_count && ops[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
		dest = ops[0].reg.value;

	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		unadd(state, &after, ZYDIS_REGISTER_RSP, -size);
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		if (gpr_of(dest) != GPR_SP)
			unadd(state, &after, ZYDIS_REGISTER_RSP, size);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		if (after.known & BIT(GPR_SP))
			write_gpr(state, GPR_BP, after.gpr[GPR_SP] - size);
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (ops[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			unadd(state, &after, dest, insn->info.mnemonic == ZYDIS_MNEMONIC_ADD ?
						   ops[1].imm.value.s : -ops[1].imm.value.s);
		break;
	default:
		/* With a repeat prefix this undoes the last repetition. */
		if (!x86_insn__is_string(insn) || !(after.known_flags & DF))
			break;
		x86_insn__for_each_op(insn, op) {
			if (op->type == ZYDIS_OPERAND_TYPE_MEMORY)
				unadd(state, &after, op->mem.base, after.flags & DF ? -size : size);
		}
	}
}

bool x86_state__merge(struct x86_state *state, const struct x86_state *other)
{
	if ((state->flags ^ other->flags) & state->known_flags & other->known_flags)
		return false;
	state->flags = (state->flags & state->known_flags) | (other->flags & other->known_flags);
	state->known_flags |= other->known_flags;

	for (int gpr = 0; gpr < GPR_COUNT; gpr++) {
		if (!(other->known & BIT(gpr)))
			continue;
		if ((state->known & BIT(gpr)) && state->gpr[gpr] != other->gpr[gpr])
			return false;
		write_gpr(state, gpr, other->gpr[gpr]);
	}
	return true;
}

enum verdict x86_state__branches(const struct x86_state *state, const struct x86_insn *insn)
{
	/* A jcc opcode ends in three bits that choose the test and one that negates it. */
	static const u32 tested[] = { OF, CF, ZF, CF | ZF, SF, PF, SF | OF, SF | OF | ZF };
	u8 opcode = insn->info.opcode, test = (opcode >> 1) & 7;
	u32 flags = state->flags & tested[test];
	bool holds = flags;

	if ((opcode >> 4 != 7 && opcode >> 4 != 8) || (tested[test] & ~state->known_flags))
		return VERDICT_UNKNOWN;
	if (test >= 6)
		holds = !(flags & SF) != !(flags & OF) || (flags & ZF);
	return holds != (opcode & 1) ? VERDICT_YES : VERDICT_NO;
}
