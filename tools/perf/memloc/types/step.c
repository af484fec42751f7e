// SPDX-License-Identifier: GPL-2.0
/* What each x86-64 instruction does to the types in registers and on the stack. */
#include <linux/kernel.h>
#include "memloc/types/tracker.h"

/* Once the stack pointer is aligned or moved by a variable, its slots count from here. */
#define MOVED_STACK	(-(1LL << 36))

struct step {
	struct tracker			*tracker;
	const struct body		*body;
	const struct body_insn	*at;
	const struct x86_insn		*insn;
};

static void tracker__forget(struct tracker *tracker, s64 offset, s64 size)
{
	for (u32 i = 0; i < tracker->nr_slots; i++) {
		if (tracker->slots[i].offset < offset + size &&
		    tracker->slots[i].offset + (s64)sizeof(u64) > offset)
			tracker->slots[i--] = tracker->slots[--tracker->nr_slots];
	}
}

static void tracker__store(struct tracker *tracker, const struct held *address, s64 size,
			   struct held held)
{
	if (address->kind != HELD_FRAME || address->spot.stride)
		return;
	tracker__forget(tracker, address->spot.offset, size);
	if (size != sizeof(u64) || (held.kind == HELD_NUMBER && held.spot.stride == 1 &&
				    !held.lineage.origin))
		return;
	/* Pointers matter most, so the last slots are kept for them. */
	if (tracker->nr_slots < (held.kind == HELD_NUMBER ? TRACKER_SLOTS / 2 : TRACKER_SLOTS))
		tracker->slots[tracker->nr_slots++] = (struct slot){ address->spot.offset, held };
}

static struct held tracker__slot(const struct tracker *tracker, const struct held *address)
{
	if (address->kind != HELD_FRAME || address->spot.stride)
		return HELD_ANYTHING;
	for (u32 i = 0; i < tracker->nr_slots; i++) {
		if (tracker->slots[i].offset == address->spot.offset)
			return tracker->slots[i].held;
	}
	return HELD_ANYTHING;
}

static bool is_number(const struct referent *referent)
{
	const struct member_path *path = &referent->path;

	return !referent->untyped && path->steps[path->nr - 1].type->kind == TYPE_INTEGER;
}

static struct held load(const struct step *step, const ZydisDecodedOperand *op)
{
	struct held address, held, declared;
	struct referent referent;

	if (op->size != 64)
		return HELD_ANYTHING;
	address = tracker__address(step->tracker, step->body, step->insn, op);
	/* So far only null has come here. A later round of the loop will tell more. */
	if (address.kind == HELD_NOTHING ||
	    (held__is_constant(&address) && op->mem.base != ZYDIS_REGISTER_NONE &&
	     address.spot.offset < 4096))
		return (struct held){};

	held = tracker__slot(step->tracker, &address);
	tracker__resolve(step->tracker, step->body, step->at, step->insn, op, &referent);
	declared = referent.untyped ? HELD_ANYTHING : held__of_type(path__pointer(&referent.path));
	if (declared.kind != HELD_POINTER) {
		bool is_new = held.kind == HELD_NUMBER && held.spot.stride == 1 &&
			      !held.lineage.origin;

		return is_new && !is_number(&referent) ?
		       origins__result(step->tracker->origins, step->at) : held;
	}
	if (held.kind == HELD_POINTER || held.kind == HELD_FRAME) {
		held__refine(&held, &declared.spot);
		return held;
	}

	if (!type__has_members(declared.spot.type) || declared.spot.type->is_library) {
		const struct field *from = field__at(&referent.path, sizeof(u64), referent.via);

		declared.via = from->path && !from->type->is_library ? from :
			       declared.spot.type->is_library ? from->via : NULL;
	}
	return declared;
}

static struct held get(const struct step *step, const ZydisDecodedOperand *op)
{
	switch (op->type) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		return tracker__read(step->tracker, op->reg.value);
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		return tracker__constant(step->body, op->imm.value.s);
	case ZYDIS_OPERAND_TYPE_MEMORY:
		return load(step, op);
	default:
		return HELD_ANYTHING;
	}
}

/* A value that is stored in a typed pointer has that type. */
static void learn_from_store(const struct step *step, const ZydisDecodedOperand *op,
			     const struct held *held)
{
	struct referent referent;
	struct held declared;

	if (!held->lineage.origin || op->size != 64)
		return;
	tracker__resolve(step->tracker, step->body, step->at, step->insn, op, &referent);
	if (referent.untyped || referent.path.certain < referent.path.nr)
		return;
	declared = held__of_type(path__pointer(&referent.path));
	if (declared.kind == HELD_POINTER)
		origins__learn(step->tracker->origins, held, &declared.spot);
}

static void put(const struct step *step, const ZydisDecodedOperand *op, struct held held)
{
	struct tracker *tracker = step->tracker;
	int reg = op->type == ZYDIS_OPERAND_TYPE_REGISTER ? tracker__register(op->reg.value) : -1;

	if (op->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		struct held address = tracker__address(tracker, step->body, step->insn, op);

		learn_from_store(step, op, &held);
		tracker__store(tracker, &address, op->size / 8, held);
	} else if (reg == BODY_SP && (held.kind != HELD_FRAME || held.spot.stride)) {
		tracker__forget(tracker, 2 * MOVED_STACK, -MOVED_STACK - MOVED_STACK / 2);
		tracker->regs[reg] = (struct held){ HELD_FRAME, .spot.offset = MOVED_STACK };
	} else if (reg >= 0) {
		tracker->regs[reg] = op->size < 32 ? HELD_ANYTHING : held;
	}
}

static void push(struct tracker *tracker, struct held held)
{
	tracker->regs[BODY_SP] = held__add(tracker->regs[BODY_SP], held__constant(-8));
	tracker__store(tracker, &tracker->regs[BODY_SP], sizeof(u64), held);
}

static struct held pop(struct tracker *tracker)
{
	struct held held = tracker__slot(tracker, &tracker->regs[BODY_SP]);

	tracker__store(tracker, &tracker->regs[BODY_SP], sizeof(u64), HELD_ANYTHING);
	tracker->regs[BODY_SP] = held__add(tracker->regs[BODY_SP], held__constant(8));
	return held;
}

/*
 * Code reads no register that a call has spoilt, so only those that return
 * something need to be forgotten. gcc does keep values in the others.
 */
static void call(const struct step *step)
{
	static const u8 go_results[] = { BODY_BX, BODY_CX, BODY_DI, BODY_SI, 8, 9, 10, 11 };
	struct type *result = step->at->result;
	struct tracker *tracker = step->tracker;

	if (step->at->keeps_registers)
		return;
	if (!step->at->target) {
		struct held callee = get(step, &step->insn->ops[0]);

		if (callee.kind == HELD_POINTER && callee.spot.type->kind == TYPE_FUNCTION)
			result = type__target(callee.spot.type);
	}
	tracker->regs[BODY_AX] = held__of_type(result);
	if (tracker->regs[BODY_AX].kind != HELD_POINTER)
		tracker->regs[BODY_AX] = origins__result(tracker->origins, step->at);
	tracker->regs[BODY_DX] = HELD_ANYTHING;
	for (size_t i = 0; step->body->language == LANGUAGE_GO && i < ARRAY_SIZE(go_results); i++)
		tracker->regs[go_results[i]] = HELD_ANYTHING;

	/* The callee may have been given a slot to fill in. */
	for (u32 i = 0; i < tracker->nr_slots; i++) {
		if (held__is_constant(&tracker->slots[i].held))
			tracker->slots[i--] = tracker->slots[--tracker->nr_slots];
	}
}

static bool is_same_register(const ZydisDecodedOperand *ops)
{
	return ops[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ops[1].type == ZYDIS_OPERAND_TYPE_REGISTER && ops[0].reg.value == ops[1].reg.value;
}

/* A few of the instructions that compilers compute addresses with take a constant. */
static struct held with_constant(const struct step *step, struct held a, struct held b)
{
	ZydisMnemonic mnemonic = step->insn->info.mnemonic;
	s64 number;

	if (mnemonic == ZYDIS_MNEMONIC_IMUL && held__is_constant(&a))
		return held__multiply(b, a.spot.offset);
	if (!held__is_constant(&b))
		return HELD_ANYTHING;
	number = b.spot.offset;

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_IMUL:
		return held__multiply(a, number);
	case ZYDIS_MNEMONIC_SHL:
		return (u64)number < 40 ? held__multiply(a, 1LL << number) : HELD_ANYTHING;
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
		return held__shift_right(a, number);
	case ZYDIS_MNEMONIC_AND:
		return held__mask(a, number);
	default:
		/* Into bits that are known to be zero, "or" adds. */
		return a.kind == HELD_NUMBER && number >= 0 && !a.spot.offset &&
		       number < (a.spot.stride & -a.spot.stride) ? held__add(a, b) : HELD_ANYTHING;
	}
}

static struct held get_number(const struct step *step, const ZydisDecodedOperand *op)
{
	return op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? held__constant(op->imm.value.s) :
							  get(step, op);
}

/* Sets what the first operand will hold, if that is all that the instruction changes. */
static bool compute(const struct step *step, struct held *result)
{
	const ZydisDecodedInstruction *info = &step->insn->info;
	const ZydisDecodedOperand *ops = step->insn->ops;
	int last = info->operand_count_visible - 1;
	struct held other;

	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		*result = get(step, &ops[1]);
		return true;
	case ZYDIS_MNEMONIC_LEA:
		*result = tracker__address(step->tracker, step->body, step->insn, &ops[1]);
		return true;
	case ZYDIS_MNEMONIC_ADD:
		*result = get(step, &ops[0]);
		other = result->kind == HELD_NUMBER ? get(step, &ops[1]) :
						      get_number(step, &ops[1]);
		*result = held__add(*result, other);
		return true;
	case ZYDIS_MNEMONIC_SUB:
		*result = held__subtract(get(step, &ops[0]), get_number(step, &ops[1]));
		return true;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		*result = held__add(get(step, &ops[0]),
				    held__constant(info->mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1));
		return true;
	case ZYDIS_MNEMONIC_NEG:
		*result = held__subtract(held__constant(0), get(step, &ops[0]));
		return true;
	case ZYDIS_MNEMONIC_XOR:
		*result = held__constant(0);
		return is_same_register(ops);
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
		if (last < 1)
			return false;
		*result = with_constant(step, get(step, &ops[last - 1]),
					get_number(step, &ops[last]));
		return true;
	default:
		if (info->meta.category != ZYDIS_CATEGORY_CMOV)
			return false;
		*result = held__choose(get(step, &ops[0]), get(step, &ops[1]));
		return true;
	}
}

/* Whether the instruction puts the outcome of a comparison into a register, as 0 or 1. */
static bool passes_flag(const struct tracker *tracker, const struct x86_insn *insn)
{
	const ZydisDecodedOperand *ops = insn->ops;
	const struct spot *from;

	if (insn->info.meta.category == ZYDIS_CATEGORY_SETCC)
		return ops[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
	if (insn->info.mnemonic != ZYDIS_MNEMONIC_MOVZX ||
	    ops[1].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return false;
	from = &tracker->regs[tracker__register(ops[1].reg.value)].spot;
	return from->is_either && from->stride == 1 && !from->offset;
}

void tracker__step(struct tracker *tracker, const struct body *body, const struct body_insn *at,
		   const struct x86_insn *insn)
{
	const struct step step = { tracker, body, at, insn };
	const ZydisDecodedOperand *ops = insn->ops;
	struct held first, second;

	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		call(&step);
		return;
	case ZYDIS_MNEMONIC_RET:
		origins__return(tracker->origins, &tracker->regs[BODY_AX]);
		return;
	case ZYDIS_MNEMONIC_PUSH:
		push(tracker, get(&step, &ops[0]));
		return;
	case ZYDIS_MNEMONIC_POP:
		put(&step, &ops[0], pop(tracker));
		return;
	case ZYDIS_MNEMONIC_LEAVE:
		tracker->regs[BODY_SP] = tracker->regs[BODY_BP];
		tracker->regs[BODY_BP] = pop(tracker);
		return;
	case ZYDIS_MNEMONIC_XCHG:
		first = get(&step, &ops[0]);
		second = get(&step, &ops[1]);
		put(&step, &ops[0], second);
		put(&step, &ops[1], first);
		return;
	case ZYDIS_MNEMONIC_CMPXCHG:
		tracker->regs[BODY_AX] = get(&step, &ops[0]);
		return;
	default:
		break;
	}

	if (passes_flag(tracker, insn)) {
		tracker->regs[tracker__register(ops[0].reg.value)] = HELD_FLAG;
		return;
	}
	if (compute(&step, &first)) {
		put(&step, &ops[0], first);
		return;
	}
	x86_insn__for_each_op(insn, op) {
		if (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			put(&step, op, HELD_ANYTHING);
	}
}
