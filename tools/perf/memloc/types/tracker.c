// SPDX-License-Identifier: GPL-2.0
/*
 * Joins what the code has shown of the registers with what the debug info says
 * of them, and finds what a memory operand refers to.
 */
#include <string.h>
#include <linux/kernel.h>
#include "memloc/types/tracker.h"

/* Nothing is mapped below this, so a smaller constant is no address. */
#define LOWEST_ADDRESS	0x10000

void tracker__init(struct tracker *tracker, struct origins *origins)
{
	tracker->origins = origins;
	for (int reg = 0; reg < BODY_REGISTERS; reg++)
		tracker->regs[reg] = HELD_ANYTHING;
	tracker->nr_slots = 0;
	tracker->factors = 0;
}

static bool is_bytes(const struct type *type)
{
	return type->kind == TYPE_INTEGER && type->size == 1;
}

/* A char pointer, or a variable that points nearby, counts only where little else is known. */
static void held__consider(struct held *held, const struct clue *clue)
{
	const struct spot *spot = &clue->spot;
	struct member_path path;

	if (held->kind == HELD_POINTER) {
		bool is_better = clue->kind == CLUE_POINTER ?
				 !is_bytes(held->spot.type) && !path__find(&path, &held->spot, 0) :
				 !spot->is_single && spot__contains(spot, &held->spot);

		if (!is_better && !type__same(held->spot.type, spot->type))
			return;
	}
	held__refine(held, spot);
}

void tracker__learn(struct tracker *tracker, const struct body *body, const struct body_insn *at)
{
	struct held said[BODY_REGISTERS] = {};
	bool disputed[BODY_REGISTERS] = {};
	const struct clue *clue;

	body__for_each_clue(body, at, clue) {
		struct held held = { .kind = HELD_POINTER, .spot = clue->spot }, *so_far;

		if (clue->kind != CLUE_POINTER || is_bytes(clue->spot.type))
			continue;
		so_far = &said[clue->reg];
		/* One pointer is often cast to several types, before a test picks one. */
		if (!so_far->kind || (!disputed[clue->reg] &&
				      spot__contains(&clue->spot, &so_far->spot))) {
			*so_far = held;
		} else if (disputed[clue->reg] || !spot__contains(&so_far->spot, &clue->spot)) {
			disputed[clue->reg] = true;
			held__merge(so_far, &held);
		}
	}
	for (int reg = 0; reg < BODY_REGISTERS; reg++) {
		if (said[reg].kind == HELD_POINTER)
			origins__learn(tracker->origins, &tracker->regs[reg], &said[reg].spot);
		if (disputed[reg] && tracker->regs[reg].kind != HELD_FRAME)
			tracker->regs[reg] = said[reg];
		else if (said[reg].kind)
			held__refine(&tracker->regs[reg], &said[reg].spot);
	}

	body__for_each_clue(body, at, clue) {
		if (clue->kind != CLUE_MEMORY && !said[clue->reg].kind)
			held__consider(&tracker->regs[clue->reg], clue);
	}
}

bool tracker__merge(struct tracker *into, const struct tracker *other)
{
	bool changed = false;

	for (int reg = 0; reg < BODY_REGISTERS; reg++) {
		/* Real ways agree on the stack pointer. This one follows a call that never ends. */
		if (reg == BODY_SP && into->regs[reg].kind == HELD_FRAME)
			continue;
		changed |= held__merge(&into->regs[reg], &other->regs[reg]);
	}

	for (u32 i = 0; i < into->nr_slots; i++) {
		const struct slot *match = other->slots, *end = match + other->nr_slots;

		while (match < end && match->offset != into->slots[i].offset)
			match++;
		if (match < end) {
			changed |= held__merge(&into->slots[i].held, &match->held);
		} else {
			into->slots[i--] = into->slots[--into->nr_slots];
			changed = true;
		}
	}
	return changed;
}

struct held tracker__read(struct tracker *tracker, ZydisRegister reg)
{
	int number = tracker__register(reg), width;
	struct held *held;

	if (reg == ZYDIS_REGISTER_NONE)
		return held__constant(0);
	if (number < 0)
		return HELD_ANYTHING;
	held = &tracker->regs[number];
	width = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (width < 32 || (width < 64 && held->kind > HELD_NUMBER))
		return HELD_ANYTHING;
	if (held->kind == HELD_NUMBER && held->spot.stride && !held->factor)
		held->factor = ++tracker->factors;
	if (width < 64)
		return (struct held){ held->kind, held->factor, held->spot, {}, NULL };
	return *held;
}

static struct held global_at(const struct body *body, u64 address)
{
	struct held held = { .kind = HELD_POINTER, .spot = body->global(body->context, address) };

	return held.spot.type == &type_void ? HELD_ANYTHING : held;
}

struct held tracker__constant(const struct body *body, s64 number)
{
	if (body->is_absolute && (u64)number >= LOWEST_ADDRESS) {
		struct held global = global_at(body, number);

		if (global.kind == HELD_POINTER)
			return global;
	}
	return held__constant(number);
}

struct held tracker__address(struct tracker *tracker, const struct body *body,
			     const struct x86_insn *insn, const ZydisDecodedOperand *op)
{
	s64 displacement = op->mem.disp.value;
	struct held sum;

	if (op->mem.segment == ZYDIS_REGISTER_FS || op->mem.segment == ZYDIS_REGISTER_GS)
		return HELD_ANYTHING;
	if (op->mem.base == ZYDIS_REGISTER_RIP)
		return global_at(body, x86_insn__next(insn) + displacement);

	sum = tracker__read(tracker, op->mem.base);
	sum = held__add(sum, held__multiply(tracker__read(tracker, op->mem.index),
					    op->mem.scale ?: 1));
	return held__add(sum, sum.kind == HELD_NUMBER ? tracker__constant(body, displacement) :
							held__constant(displacement));
}

/* Several variables can claim one place. They must lie within each other. */
static void referent__offer(struct referent *referent, const struct spot *spot, u32 size,
			    bool *disputed)
{
	struct member_path path;

	if (!path__find(&path, spot, size))
		return;
	if (!referent->untyped && !spot__contains(spot, &referent->spot)) {
		*disputed |= !spot__contains(&referent->spot, spot);
		return;
	}
	*referent = (struct referent){ .spot = *spot, .path = path };
}

static void resolve_on_stack(const struct tracker *tracker, const struct body *body,
			     const struct body_insn *at, const struct spot *address, u32 size,
			     struct referent *referent)
{
	const struct clue *clue;
	bool disputed = false;

	body__for_each_clue(body, at, clue) {
		s64 inside = address->offset - clue->offset;
		struct spot spot = clue->spot;

		if (clue->kind != CLUE_MEMORY)
			continue;
		if (clue->reg != BODY_FRAME) {
			const struct held *base = &tracker->regs[clue->reg];

			if (base->kind != HELD_FRAME || base->spot.stride)
				continue;
			inside -= base->spot.offset;
		}
		if (inside < 0 || inside >= clue->size)
			continue;
		spot.offset += inside;
		spot.stride = address->stride;
		referent__offer(referent, &spot, size, &disputed);
	}
	if (disputed)
		referent->untyped = UNTYPED_STACK;
}

/* A register has one type in the tracker, but can serve for a header before its object too. */
static void resolve_by_clues(struct tracker *tracker, const struct body *body,
			     const struct body_insn *at, const struct x86_insn *insn,
			     const ZydisDecodedOperand *op, struct referent *referent)
{
	int base = tracker__register(op->mem.base);
	const struct clue *clue;
	bool disputed = false;
	struct held kept;

	if (base < 0)
		return;
	kept = tracker->regs[base];
	body__for_each_clue(body, at, clue) {
		struct held address;

		if (clue->kind == CLUE_MEMORY || clue->reg != base)
			continue;
		tracker->regs[base] = (struct held){ .kind = HELD_POINTER, .spot = clue->spot };
		address = tracker__address(tracker, body, insn, op);
		address.spot.is_single |= kept.kind == HELD_POINTER;
		if (address.kind == HELD_POINTER)
			referent__offer(referent, &address.spot, op->size / 8, &disputed);
	}
	tracker->regs[base] = kept;
	if (disputed)
		referent->untyped = UNTYPED_DOUBTFUL;
}

static void path__note_purpose(struct member_path *path, const struct body *body,
			       const struct x86_insn *insn)
{
	const ZydisDecodedOperand *other = &insn->ops[1];
	ZydisMnemonic mnemonic = insn->info.mnemonic;

	if (mnemonic != ZYDIS_MNEMONIC_TEST && mnemonic != ZYDIS_MNEMONIC_AND &&
	    mnemonic != ZYDIS_MNEMONIC_OR && mnemonic != ZYDIS_MNEMONIC_XOR)
		return;
	if (other->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		path->bits = mnemonic == ZYDIS_MNEMONIC_AND ? ~other->imm.value.u :
							      other->imm.value.u;
	else if (body->language == LANGUAGE_GO && mnemonic == ZYDIS_MNEMONIC_TEST)
		path->is_nil_check = other->reg.value == ZYDIS_REGISTER_AL &&
				     !path->steps[0].offset;
}

void tracker__resolve(struct tracker *tracker, const struct body *body,
		      const struct body_insn *at, const struct x86_insn *insn,
		      const ZydisDecodedOperand *op, struct referent *referent)
{
	struct held address = tracker__address(tracker, body, insn, op);

	referent->untyped = UNTYPED_POINTER;
	if (x86_insn__repeats(insn) && x86_insn__is_string(insn)) {
		referent->untyped = UNTYPED_BYTES;
		return;
	}
	if (op->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
		return;

	if (address.kind == HELD_FRAME || op->mem.base == ZYDIS_REGISTER_RSP) {
		referent->untyped = UNTYPED_STACK;
		if (op->mem.base == ZYDIS_REGISTER_RSP &&
		    op->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
			return;
		if (address.kind == HELD_FRAME)
			resolve_on_stack(tracker, body, at, &address.spot, op->size / 8, referent);
	} else if (address.kind == HELD_POINTER) {
		referent->spot = address.spot;
		referent->via = address.via;
		if (path__find(&referent->path, &address.spot, op->size / 8))
			referent->untyped = UNTYPED_NOT;
		else if (is_bytes(address.spot.type))
			referent->untyped = UNTYPED_BYTES;
		else if (address.spot.type->kind != TYPE_OPAQUE)
			referent->untyped = UNTYPED_DOUBTFUL;
	}
	origins__miss(tracker->origins, &address);
	if (referent->untyped)
		resolve_by_clues(tracker, body, at, insn, op, referent);
	if (!referent->untyped)
		path__note_purpose(&referent->path, body, insn);
}
