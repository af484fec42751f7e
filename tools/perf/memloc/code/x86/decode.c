// SPDX-License-Identifier: GPL-2.0
/* Decodes x86-64 with Zydis. */
#include <stdio.h>
#include <string.h>
#include <linux/perf_event.h>
#include <Zydis/Zydis.h>
#include "memloc/code/insn.h"

#define MODE		ZYDIS_MACHINE_MODE_LONG_64
#define M(name)		ZYDIS_MNEMONIC_##name

static const u8 op_of[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	[M(MOV)] = INSN_MOVE, [M(MOVZX)] = INSN_MOVE, [M(LEA)] = INSN_MOVE,
	[M(MOVSX)] = INSN_SIGN_EXTEND, [M(MOVSXD)] = INSN_SIGN_EXTEND,
	[M(CDQE)] = INSN_SIGN_EXTEND, [M(NEG)] = INSN_NEGATE,
	[M(ADD)] = INSN_ADD, [M(INC)] = INSN_ADD, [M(IMUL)] = INSN_MUL,
	[M(SUB)] = INSN_SUB, [M(DEC)] = INSN_SUB, [M(CMP)] = INSN_SUB,
	[M(AND)] = INSN_AND, [M(TEST)] = INSN_AND, [M(OR)] = INSN_OR, [M(XOR)] = INSN_XOR,
	[M(SHL)] = INSN_SHL, [M(SHR)] = INSN_SHR, [M(SAR)] = INSN_SAR,
	[M(XCHG)] = INSN_SWAP, [M(CMPXCHG)] = INSN_COMPARE_SWAP, [M(XLAT)] = INSN_TRANSLATE,
	[M(PUSH)] = INSN_PUSH, [M(PUSHFQ)] = INSN_PUSH,
	[M(POP)] = INSN_POP, [M(POPFQ)] = INSN_POP,
	[M(LEAVE)] = INSN_LEAVE, [M(CALL)] = INSN_CALL, [M(RET)] = INSN_RETURN,
	[M(BT)] = INSN_BIT, [M(BTC)] = INSN_BIT, [M(BTR)] = INSN_BIT, [M(BTS)] = INSN_BIT,
};

static enum flow flow_of(const ZydisDecodedInstruction *info)
{
	bool direct = info->raw.imm[0].is_relative;

	switch (info->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return direct ? FLOW_BRANCH : FLOW_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		/* A jump through one fixed place is a call through the GOT. */
		return direct ? FLOW_JUMP :
		       info->attributes & ZYDIS_ATTRIB_IS_RELATIVE ? FLOW_AWAY : FLOW_COMPUTED;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_AWAY;
	default:
		return info->mnemonic == M(UD2) ? FLOW_AWAY : FLOW_NEXT;
	}
}

/* With no @ops, the operands are not decoded. */
static bool decode(struct machine_insn *insn, const u8 *bytes, size_t size, u64 ip,
		   ZydisDecodedInstruction *info, ZydisDecodedOperand *ops)
{
	ZydisDecoder decoder;
	bool relative;

	ZydisDecoderInit(&decoder, MODE, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ops ? ZydisDecoderDecodeFull(&decoder, bytes, size, info, ops) :
			      ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, info)))
		return false;
	relative = info->attributes & ZYDIS_ATTRIB_IS_RELATIVE;
	insn->ip = ip;
	insn->length = info->length;
	insn->flow = flow_of(info);
	insn->is_direct = info->raw.imm[0].is_relative;
	insn->target = insn__next(insn) + info->raw.imm[0].value.s;
	insn->is_padding = info->mnemonic == M(NOP) ||
			   info->mnemonic == M(INT3);
	insn->taken_address = info->mnemonic == M(LEA) && relative ?
			      insn__next(insn) + info->raw.disp.value : 0;
	insn->constants[0] = relative ? 0 : info->raw.disp.value;
	insn->constants[1] = info->mnemonic == M(MOV) ? info->raw.imm[0].value.s : 0;
	return true;
}

bool insn__skim(struct machine_insn *insn, const u8 *bytes, size_t size, u64 ip)
{
	ZydisDecodedInstruction info;

	return decode(insn, bytes, size, ip, &info, NULL);
}

static u8 number_of(ZydisRegister reg)
{
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_GPR8 ... ZYDIS_REGCLASS_GPR64:
		return ZydisRegisterGetLargestEnclosing(MODE, reg) - ZYDIS_REGISTER_RAX;
	case ZYDIS_REGCLASS_XMM ... ZYDIS_REGCLASS_ZMM:
		return REG_VECTOR + ZydisRegisterGetId(reg);
	case ZYDIS_REGCLASS_FLAGS:
		return REG_FLAGS;
	case ZYDIS_REGCLASS_IP:
		return REG_IP;
	default:
		return reg ? REG_OTHER : REG_NONE;
	}
}

static void set_memory(struct operand *op, const struct machine_insn *insn,
		       const ZydisDecodedInstruction *info, const ZydisDecodedOperand *from)
{
	ZydisInstructionCategory category = info->meta.category;

	op->kind = from->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? OPERAND_ADDRESS : OPERAND_MEMORY;
	op->is_input |= op->kind == OPERAND_ADDRESS;
	op->reg = number_of(from->mem.base);
	op->index = insn->op == INSN_TRANSLATE ? REG_NONE : number_of(from->mem.index);
	op->scale = from->mem.scale ?: 1;
	op->value = from->mem.disp.value + (op->reg == REG_IP ? insn__next(insn) : 0);
	/* The address-size prefix does not apply to the stack. */
	op->address_bits = op->is_implicit && insn->op != INSN_STRING ? 64 : info->address_width;
	op->is_thread_local = from->mem.segment == ZYDIS_REGISTER_FS ||
			      from->mem.segment == ZYDIS_REGISTER_GS;

	if (category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1)
		op->mem_op = PERF_MEM_OP_LOAD | PERF_MEM_OP_PFETCH;
	else if (category != ZYDIS_CATEGORY_NOP && category != ZYDIS_CATEGORY_WIDENOP &&
		 op->kind == OPERAND_MEMORY && from->mem.type != ZYDIS_MEMOP_TYPE_MIB)
		op->mem_op = (op->is_output ? PERF_MEM_OP_STORE : 0) |
			(from->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? PERF_MEM_OP_LOAD : 0);
}

static struct operand operand_of(const struct machine_insn *insn,
				 const ZydisDecodedInstruction *info,
				 const ZydisDecodedOperand *from)
{
	struct operand op = {
		.kind = OPERAND_IMMEDIATE,
		.bits = from->size,
		.reg = REG_NONE,
		.index = REG_NONE,
		.is_input = from->actions & ~ZYDIS_OPERAND_ACTION_WRITE,
		.is_output = from->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.is_implicit = from->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN,
	};

	if (from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		op.kind = OPERAND_REGISTER;
		op.reg = number_of(from->reg.value);
		if (from->reg.value >= ZYDIS_REGISTER_AH && from->reg.value <= ZYDIS_REGISTER_BH)
			op.shift = 8;
	} else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		set_memory(&op, insn, info, from);
	} else {
		op.value = from->imm.value.s;
	}
	return op;
}

static bool is_slow(const ZydisDecodedInstruction *info)
{
	switch (info->mnemonic) {
	case M(CPUID):
	case M(DIV) ... M(DIVSS):
	case M(IDIV):
	case M(LFENCE):
	case M(MFENCE):
	case M(PAUSE):
	case M(RDRAND) ... M(RDSEED):
	case M(RDTSC) ... M(RDTSCP):
	case M(SQRTPD) ... M(SQRTSS):
	case M(SYSCALL):
	case M(VDIVPD) ... M(VDIVSS):
	case M(VSQRTPD) ... M(VSQRTSS):
		return true;
	default:
		return info->meta.category == ZYDIS_CATEGORY_X87_ALU;
	}
}

/* Brings the instruction into three-address form. @visible operands are in its text. */
static void insn__set_inputs(struct machine_insn *insn, ZydisMnemonic mnemonic, int visible)
{
	const struct operand none = { .reg = REG_NONE, .index = REG_NONE };
	struct operand constant = none, *ops = insn->ops;
	bool is_move = insn->op == INSN_MOVE || insn->op == INSN_SIGN_EXTEND;
	int first = is_move ? 1 : visible > 2 ? visible - 2 : 0;

	insn->dest = (visible || is_move) && ops[0].is_output ? ops[0] : none;
	insn->a = first < visible || is_move ? ops[first] : none;
	insn->b = first + 1 < visible ? ops[first + 1] : none;
	constant.kind = OPERAND_IMMEDIATE;
	constant.bits = insn->a.bits;

	switch (mnemonic) {
	case M(INC):
	case M(DEC):
		insn->b = constant;
		insn->b.value = 1;
		break;
	case M(IMUL):
		/* The form with one operand writes two other registers. */
		insn->op = visible > 1 ? INSN_MUL : INSN_OTHER;
		break;
	case M(PXOR):
	case M(VPXOR):
	case M(VXORPD) ... M(VXORPS):
	case M(XOR) ... M(XORPS):
		/* The zeroing idiom does not depend on the old value. */
		if (insn->a.kind != OPERAND_REGISTER || insn->b.kind != OPERAND_REGISTER ||
		    insn->a.reg != insn->b.reg || insn->a.shift != insn->b.shift)
			break;
		insn->a = constant;
		insn->b = constant;
		ops[first].is_input = false;
		ops[first + 1].is_input = false;
		break;
	default:
		break;
	}
}

bool insn__decode(struct machine_insn *insn, const u8 *bytes, size_t size, u64 ip)
{
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
	const ZydisAccessedFlags *flags;
	ZydisDecodedInstruction info;

	if (!decode(insn, bytes, size, ip, &info, ops))
		return false;
	insn->op = info.meta.category == ZYDIS_CATEGORY_STRINGOP ? INSN_STRING :
		   info.meta.category == ZYDIS_CATEGORY_CMOV ? INSN_SELECT :
		   info.meta.category == ZYDIS_CATEGORY_SETCC ? INSN_SET : op_of[info.mnemonic];
	insn->bits = info.operand_width;
	/* The opcode of a jcc ends in its condition code. */
	insn->condition = info.opcode >> 4 == 7 || info.opcode >> 4 == 8 ? info.opcode & 15 : -1;
	insn->is_slow = is_slow(&info);
	/* xchg with memory is locked without the prefix. */
	insn->is_locked = (info.attributes & ZYDIS_ATTRIB_HAS_LOCK) || insn->op == INSN_SWAP;
	insn->is_masked = info.avx.mask.reg > ZYDIS_REGISTER_K0 ||
			  strstr(ZydisMnemonicGetString(info.mnemonic), "maskmov");
	insn->repeats = info.attributes &
			(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
	flags = info.cpu_flags;
	insn->flags_written = flags ? flags->modified | flags->set_0 | flags->set_1 |
				      flags->undefined : 0;

	for (insn->nr_ops = 0; insn->nr_ops < info.operand_count; insn->nr_ops++)
		insn->ops[insn->nr_ops] = operand_of(insn, &info, &ops[insn->nr_ops]);
	insn__set_inputs(insn, info.mnemonic, info.operand_count_visible);

	insn->reads = 0;
	insn->writes = 0;
	insn__for_each_op(insn, op) {
		if (op->kind != OPERAND_MEMORY && op->is_input)
			insn->reads |= operand__gprs(op);
		/* Zydis 4.0 does not list the pointers of cmps and scas as written. */
		if (op->kind == OPERAND_MEMORY ? insn->op == INSN_STRING : op->is_output)
			insn->writes |= operand__gprs(op);
	}
	return true;
}

bool insn__format(char *text, size_t room, const u8 *bytes, size_t size, u64 ip)
{
	ZydisDisassembledInstruction insn;

	if (!ZYAN_SUCCESS(ZydisDisassembleATT(MODE, ip, bytes, size, &insn)))
		return false;
	snprintf(text, room, "%s", insn.text);
	return true;
}
