// SPDX-License-Identifier: GPL-2.0
/*
 * Joins what the code has shown of the registers with what the debug info says
 * of them, and finds what a memory operand refers to.
 */
#include <string.h>
#include <linux/kernel.h>
#include "memloc/types/pointer_name.h"
#include "memloc/types/tracker.h"

/* Nothing is mapped below this, so a smaller constant is no address. */
#define LOWEST_ADDRESS	0x10000

void tracker__init(struct tracker *tracker, struct origins *origins)
{
	tracker->origins = origins;
	for (int reg = 0; reg < NR_GPRS; reg++)
		tracker->regs[reg] = ABSVAL_ANYTHING;
	tracker->nr_slots = 0;
	tracker->factors = 0;
}

static bool is_bytes(const struct type *type)
{
	return type->kind == TYPE_INTEGER && type->size == 1;
}

/* A char pointer, or a variable that points nearby, counts only where little else is known. */
static void absval__consider(struct absval *value, const struct var_location *loc)
{
	const struct typed_offset *pos = &loc->pos;
	struct member_path path;

	if (value->kind == ABSVAL_POINTER) {
		bool is_better = loc->kind == LOCATION_POINTER ?
				 !is_bytes(value->pos.type) && !path__find(&path, &value->pos, 0) :
				 !pos->is_single && typed_offset__contains(pos, &value->pos);

		if (!is_better && !type__same(value->pos.type, pos->type))
			return;
	}
	absval__refine(value, pos);
}

void tracker__learn(struct tracker *tracker, const struct cfg_node *at)
{
	/* This runs at each instruction, so only the entries in @named are initialized. */
	struct absval said[NR_GPRS];
	u32 named = 0, disputed = 0;
	const struct var_location *loc;

	body__for_each_location(tracker->origins->body, at, loc) {
		struct absval value = { .kind = ABSVAL_POINTER, .pos = loc->pos }, *so_far;
		bool is_disputed;

		if (loc->kind != LOCATION_POINTER || is_bytes(loc->pos.type))
			continue;
		so_far = &said[loc->reg];
		if (!(named & BIT(loc->reg))) {
			named |= BIT(loc->reg);
			*so_far = value;
			continue;
		}
		value.pos.name = pointer_name__better(so_far->pos.name, value.pos.name);
		so_far->pos.name = value.pos.name;
		/* One pointer is often cast to several types, before a test picks one. */
		is_disputed = disputed & BIT(loc->reg);
		if (!is_disputed && typed_offset__contains(&loc->pos, &so_far->pos)) {
			*so_far = value;
		} else if (is_disputed || !typed_offset__contains(&so_far->pos, &loc->pos)) {
			disputed |= BIT(loc->reg);
			absval__merge(so_far, &value);
		}
	}
	for (u32 left = named; left; left &= left - 1) {
		int reg = __builtin_ctz(left);

		if (said[reg].kind == ABSVAL_POINTER)
			origins__learn(tracker->origins, &tracker->regs[reg], &said[reg].pos);
		if ((disputed & BIT(reg)) && tracker->regs[reg].kind != ABSVAL_FRAME)
			tracker->regs[reg] = said[reg];
		else
			absval__refine(&tracker->regs[reg], &said[reg].pos);
	}

	body__for_each_location(tracker->origins->body, at, loc) {
		if (loc->kind != LOCATION_MEMORY && !(named & BIT(loc->reg)))
			absval__consider(&tracker->regs[loc->reg], loc);
	}
}

bool tracker__merge(struct tracker *into, const struct tracker *other)
{
	bool changed = false;

	for (int reg = 0; reg < NR_GPRS; reg++) {
		/* Real paths agree on the stack pointer. This follows a call that never ends. */
		if (reg == REG_STACK && into->regs[reg].kind == ABSVAL_FRAME)
			continue;
		changed |= absval__merge(&into->regs[reg], &other->regs[reg]);
	}

	for (u32 i = 0; i < into->nr_slots; i++) {
		const struct stack_slot *match = other->slots, *end = match + other->nr_slots;

		while (match < end && match->offset != into->slots[i].offset)
			match++;
		if (match < end) {
			changed |= absval__merge(&into->slots[i].value, &match->value);
		} else {
			into->slots[i--] = into->slots[--into->nr_slots];
			changed = true;
		}
	}
	return changed;
}

struct absval tracker__read(struct tracker *tracker, u8 reg, unsigned int bits)
{
	struct absval *value;

	if (reg >= NR_GPRS)
		return reg == REG_NONE ? absval__constant(0) : ABSVAL_ANYTHING;
	value = &tracker->regs[reg];
	if (bits < 32 || (bits < 64 && value->kind > ABSVAL_NUMBER))
		return ABSVAL_ANYTHING;
	if (value->kind == ABSVAL_NUMBER && value->pos.stride && !value->factor)
		value->factor = ++tracker->factors;
	if (bits < 64)
		return (struct absval){ value->kind, value->factor, value->pos, {}, NULL };
	return *value;
}

static struct absval global_at(const struct body *body, u64 address)
{
	struct absval value = { .kind = ABSVAL_POINTER,
				.pos = body->global(body->context, address) };

	return value.pos.type == &type_void ? ABSVAL_ANYTHING : value;
}

struct absval tracker__constant(const struct body *body, s64 number)
{
	if (body->is_absolute && (u64)number >= LOWEST_ADDRESS) {
		struct absval global = global_at(body, number);

		if (global.kind == ABSVAL_POINTER)
			return global;
	}
	return absval__constant(number);
}

struct absval tracker__address(struct tracker *tracker, const struct operand *op)
{
	const struct body *body = tracker->origins->body;
	struct absval sum, index;

	if (op->is_thread_local)
		return ABSVAL_ANYTHING;
	if (op->reg == REG_IP)
		return global_at(body, op->value);

	sum = tracker__read(tracker, op->reg, op->address_bits);
	index = tracker__read(tracker, op->index, op->address_bits);
	sum = absval__add(sum, absval__multiply(index, op->scale));
	return absval__add(sum, sum.kind == ABSVAL_NUMBER ? tracker__constant(body, op->value) :
							absval__constant(op->value));
}

/* Several variables can claim one place. They must lie within each other. */
static void referent__offer(struct referent *referent, const struct typed_offset *pos, u32 size,
			    bool *disputed)
{
	struct member_path path;

	if (!path__find(&path, pos, size))
		return;
	if (!referent->untyped && !typed_offset__contains(pos, &referent->pos)) {
		*disputed |= !typed_offset__contains(&referent->pos, pos);
		return;
	}
	*referent = (struct referent){ .pos = *pos, .path = path };
}

static void resolve_on_stack(const struct tracker *tracker, const struct cfg_node *at,
			     const struct typed_offset *address, u32 size,
			     struct referent *referent)
{
	const struct var_location *loc;
	bool disputed = false;

	body__for_each_location(tracker->origins->body, at, loc) {
		s64 inside = address->offset - loc->offset;
		struct typed_offset pos = loc->pos;

		if (loc->kind != LOCATION_MEMORY)
			continue;
		if (loc->reg != REG_CFA) {
			const struct absval *base = &tracker->regs[loc->reg];

			if (base->kind != ABSVAL_FRAME || base->pos.stride)
				continue;
			inside -= base->pos.offset;
		}
		if (inside < 0 || inside >= loc->size)
			continue;
		pos.offset += inside;
		pos.stride = address->stride;
		referent__offer(referent, &pos, size, &disputed);
	}
	if (disputed)
		referent->untyped = UNTYPED_STACK;
}

/* A register has one type in the tracker, but can serve for a header before its object too. */
static void resolve_by_locations(struct tracker *tracker, const struct cfg_node *at,
				 const struct operand *op, struct referent *referent)
{
	u8 base = op->reg;
	const struct var_location *loc;
	bool disputed = false;
	struct absval kept;

	if (base >= NR_GPRS)
		return;
	kept = tracker->regs[base];
	body__for_each_location(tracker->origins->body, at, loc) {
		struct absval address;

		if (loc->kind == LOCATION_MEMORY || loc->reg != base)
			continue;
		tracker->regs[base] = (struct absval){ .kind = ABSVAL_POINTER, .pos = loc->pos };
		address = tracker__address(tracker, op);
		address.pos.is_single |= kept.kind == ABSVAL_POINTER;
		if (address.kind == ABSVAL_POINTER)
			referent__offer(referent, &address.pos, op->bits / 8, &disputed);
	}
	tracker->regs[base] = kept;
	if (disputed)
		referent->untyped = UNTYPED_DOUBTFUL;
}

static void path__note_purpose(struct member_path *path, const struct body *body,
			       const struct machine_insn *insn)
{
	const struct operand *other = &insn->b;
	bool is_test = !insn->dest.kind;

	if (insn->op != INSN_AND && insn->op != INSN_OR && insn->op != INSN_XOR)
		return;
	if (other->kind == OPERAND_IMMEDIATE)
		path->bits = insn->op == INSN_AND && !is_test ? ~other->value : other->value;
	else if (body->language == LANGUAGE_GO && is_test)
		path->is_nil_check = other->reg == REG_RESULT && other->bits == 8 &&
				     !path->steps[0].offset;
}

void tracker__resolve(struct tracker *tracker,
		      const struct cfg_node *at, const struct machine_insn *insn,
		      const struct operand *op, struct referent *referent)
{
	struct absval address = tracker__address(tracker, op);

	referent->untyped = UNTYPED_POINTER;
	referent->pos.name = NULL;
	if (insn->repeats && insn->op == INSN_STRING) {
		referent->untyped = UNTYPED_BYTES;
		return;
	}
	if (operand__is_gather(op))
		return;

	if (address.kind == ABSVAL_FRAME || op->reg == REG_STACK) {
		referent->untyped = UNTYPED_STACK;
		if (op->reg == REG_STACK && op->is_implicit)
			return;
		if (address.kind == ABSVAL_FRAME)
			resolve_on_stack(tracker, at, &address.pos, op->bits / 8, referent);
	} else if (address.kind == ABSVAL_POINTER) {
		referent->pos = address.pos;
		referent->via = address.via;
		if (path__find(&referent->path, &address.pos, op->bits / 8))
			referent->untyped = UNTYPED_NOT;
		else if (is_bytes(address.pos.type))
			referent->untyped = UNTYPED_BYTES;
		else if (address.pos.type->kind != TYPE_OPAQUE)
			referent->untyped = UNTYPED_DOUBTFUL;
	}
	origins__miss(tracker->origins, &address);
	if (referent->untyped)
		resolve_by_locations(tracker, at, op, referent);
	if (!referent->untyped)
		path__note_purpose(&referent->path, tracker->origins->body, insn);
}
