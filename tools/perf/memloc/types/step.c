// SPDX-License-Identifier: GPL-2.0
/* The transfer function: what an instruction does to the types in registers and stack slots. */
#include <linux/bitops.h>
#include <linux/kernel.h>
#include "memloc/types/pointer_name.h"
#include "memloc/types/standard.h"
#include "memloc/types/tracker.h"

/* Once the stack pointer is aligned or moved by a variable, its slots count from here. */
#define MOVED_STACK	(-(1LL << 36))
/* In the Itanium C++ ABI, a vtable has the distance to the first virtual base here. */
#define VIRTUAL_BASE_ENTRY	(-24)

struct transfer {
	struct tracker			*tracker;
	const struct body		*body;
	const struct cfg_node		*at;
	const struct machine_insn	*insn;
};

static void tracker__forget(struct tracker *tracker, s64 offset, s64 size)
{
	for (u32 i = 0; i < tracker->nr_slots; i++) {
		if (tracker->slots[i].offset < offset + size &&
		    tracker->slots[i].offset + (s64)sizeof(u64) > offset)
			tracker->slots[i--] = tracker->slots[--tracker->nr_slots];
	}
}

static void tracker__store(struct tracker *tracker, const struct absval *address, s64 size,
			   struct absval value)
{
	if (address->kind != ABSVAL_FRAME || address->pos.stride)
		return;
	tracker__forget(tracker, address->pos.offset, size);
	if (size != sizeof(u64) || (value.kind == ABSVAL_NUMBER && value.pos.stride == 1 &&
				    !value.lineage.origin))
		return;
	/* Pointers matter most, so the last slots are kept for them. */
	if (tracker->nr_slots < (value.kind == ABSVAL_NUMBER ? TRACKER_SLOTS / 2 : TRACKER_SLOTS))
		tracker->slots[tracker->nr_slots++] =
			(struct stack_slot){ address->pos.offset, value };
}

static struct absval tracker__slot(const struct tracker *tracker, const struct absval *address)
{
	if (address->kind != ABSVAL_FRAME || address->pos.stride)
		return ABSVAL_ANYTHING;
	for (u32 i = 0; i < tracker->nr_slots; i++) {
		if (tracker->slots[i].offset == address->pos.offset)
			return tracker->slots[i].value;
	}
	return ABSVAL_ANYTHING;
}

static bool is_number(const struct referent *referent)
{
	const struct member_path *path = &referent->path;

	return !referent->untyped && path->steps[path->nr - 1].type->kind == TYPE_INTEGER;
}

/* If @path ends at the vtable pointer of a class with one virtual base, the distance to that. */
static s64 distance_to_virtual_base(const struct member_path *path)
{
	const struct type_member *last = path->nr > 1 ? path->steps[path->nr - 2].member : NULL;
	int outer = path->nr - 2, nr = 0;
	s64 distance = 0;

	if (!last || !last->is_hidden)
		return 0;
	while (outer && path->steps[outer - 1].member && path->steps[outer - 1].member->is_base)
		outer--;
	type__for_each_member(path->steps[outer].type, member) {
		if (member->is_virtual && !nr++)
			distance = member->offset - path->steps[outer].offset;
	}
	return nr == 1 ? distance : 0;
}

static struct absval load(const struct transfer *step, const struct operand *op)
{
	struct absval address, value, declared;
	struct referent referent;

	if (op->bits != 64)
		return ABSVAL_ANYTHING;
	address = tracker__address(step->tracker, op);
	if (address.kind == ABSVAL_VTABLE && !address.pos.stride && op->value == VIRTUAL_BASE_ENTRY)
		return absval__constant(address.pos.offset - op->value);
	/* So far only null has come here. A later iteration of the loop will tell more. */
	if (address.kind == ABSVAL_NOTHING ||
	    (absval__is_constant(&address) && op->reg != REG_NONE &&
	     address.pos.offset < 4096))
		return (struct absval){};

	value = tracker__slot(step->tracker, &address);
	tracker__resolve(step->tracker, step->at, step->insn, op, &referent);
	if (!referent.untyped && distance_to_virtual_base(&referent.path))
		return (struct absval){
			ABSVAL_VTABLE, .pos.offset = distance_to_virtual_base(&referent.path),
		};
	declared = referent.untyped ? ABSVAL_ANYTHING :
				      absval__of_type(path__pointer(&referent.path));
	if (declared.kind != ABSVAL_POINTER) {
		bool is_new = value.kind == ABSVAL_NUMBER && value.pos.stride == 1 &&
			      !value.lineage.origin;

		return is_new && !is_number(&referent) ?
		       origins__result(step->tracker->origins, step->at) : value;
	}
	declared.pos.name = pointer_name__follow(&referent.pos, &referent.path);
	if (value.kind == ABSVAL_POINTER || value.kind == ABSVAL_FRAME) {
		absval__refine(&value, &declared.pos);
		return value;
	}

	if (!type__has_members(declared.pos.type) || declared.pos.type->is_library) {
		const struct field *from = field__at(&referent.path, sizeof(u64), referent.via);

		declared.via = from->path && !from->type->is_library ? from :
			       declared.pos.type->is_library ? from->via : NULL;
	}
	return declared;
}

static struct absval get(const struct transfer *step, const struct operand *op)
{
	switch (op->kind) {
	case OPERAND_REGISTER:
		return tracker__read(step->tracker, op->reg, op->bits);
	case OPERAND_IMMEDIATE:
		return tracker__constant(step->body, op->value);
	case OPERAND_ADDRESS:
		return tracker__address(step->tracker, op);
	default:
		return load(step, op);
	}
}

/* A value that is stored in a typed pointer has that type. */
static void learn_from_store(const struct transfer *step, const struct operand *op,
			     const struct absval *value)
{
	struct referent referent;
	struct absval declared;

	if (!value->lineage.origin || op->bits != 64)
		return;
	tracker__resolve(step->tracker, step->at, step->insn, op, &referent);
	if (referent.untyped || referent.path.certain < referent.path.nr)
		return;
	declared = absval__of_type(path__pointer(&referent.path));
	if (declared.kind == ABSVAL_POINTER)
		origins__learn(step->tracker->origins, value, &declared.pos);
}

static void put(const struct transfer *step, const struct operand *op, struct absval value)
{
	struct tracker *tracker = step->tracker;
	int reg = operand__gpr(op);

	if (op->kind == OPERAND_MEMORY) {
		struct absval address = tracker__address(tracker, op);

		learn_from_store(step, op, &value);
		tracker__store(tracker, &address, op->bits / 8, value);
	} else if (reg == REG_STACK && (value.kind != ABSVAL_FRAME || value.pos.stride)) {
		tracker__forget(tracker, 2 * MOVED_STACK, -MOVED_STACK - MOVED_STACK / 2);
		tracker->regs[reg] = (struct absval){ ABSVAL_FRAME, .pos.offset = MOVED_STACK };
	} else if (reg >= 0) {
		tracker->regs[reg] = op->bits < 32 ? ABSVAL_ANYTHING : value;
	}
}

static void push(struct tracker *tracker, struct absval value)
{
	tracker->regs[REG_STACK] = absval__add(tracker->regs[REG_STACK], absval__constant(-8));
	tracker__store(tracker, &tracker->regs[REG_STACK], sizeof(u64), value);
}

static struct absval pop(struct tracker *tracker)
{
	struct absval value = tracker__slot(tracker, &tracker->regs[REG_STACK]);

	tracker__store(tracker, &tracker->regs[REG_STACK], sizeof(u64), ABSVAL_ANYTHING);
	tracker->regs[REG_STACK] = absval__add(tracker->regs[REG_STACK], absval__constant(8));
	return value;
}

/* Go's runtime takes a map as its second argument, and an iterator as its third. */
static struct absval map_element(struct tracker *tracker, const struct insn_notes *notes)
{
	static const u8 arguments[] = ABI_GO_ARGUMENTS;
	struct absval map = tracker->regs[arguments[1]], element = ABSVAL_ANYTHING;
	struct type *type = map.kind == ABSVAL_POINTER ? standard__map_element(map.pos.type) : NULL;

	if (type)
		element = (struct absval){ ABSVAL_POINTER, .pos.type = type, .via = map.via };
	/* An iterator starts with pointers to the current key and element. */
	if (notes->starts_iteration) {
		map = absval__add(tracker->regs[arguments[2]], absval__constant(sizeof(u64)));
		tracker__store(tracker, &map, sizeof(u64), element);
	}
	return notes->finds_element ? element : ABSVAL_ANYTHING;
}

/*
 * Code reads no register that a call has spoilt, so only those that return
 * something need to be forgotten. gcc does keep values in the others.
 */
static void call(const struct transfer *step)
{
	u32 results = step->body->language == LANGUAGE_GO ? ABI_GO_RESULTS : ABI_RESULTS;
	const struct insn_notes *notes = body__notes(step->body, step->at);
	struct type *result = notes->result;
	struct tracker *tracker = step->tracker;
	struct absval element = ABSVAL_ANYTHING;

	if (notes->keeps_registers)
		return;
	if (notes->finds_element || notes->starts_iteration)
		element = map_element(tracker, notes);
	if (!step->at->is_direct) {
		struct absval callee = get(step, &step->insn->a);

		if (callee.kind == ABSVAL_POINTER && callee.pos.type->kind == TYPE_FUNCTION)
			result = type__target(callee.pos.type);
	}
	for (; results; results &= results - 1)
		tracker->regs[__ffs(results)] = ABSVAL_ANYTHING;
	tracker->regs[REG_RESULT] = element.kind == ABSVAL_POINTER ? element :
								     absval__of_type(result);
	if (tracker->regs[REG_RESULT].kind != ABSVAL_POINTER)
		tracker->regs[REG_RESULT] = origins__result(tracker->origins, step->at);

	/* The callee may have been given a slot to fill in. */
	for (u32 i = 0; i < tracker->nr_slots; i++) {
		if (absval__is_constant(&tracker->slots[i].value))
			tracker->slots[i--] = tracker->slots[--tracker->nr_slots];
	}
}

/* A few of the instructions that compilers compute addresses with take a constant. */
static struct absval with_constant(const struct transfer *step, struct absval a, struct absval b)
{
	s64 number;

	if (step->insn->op == INSN_MUL && absval__is_constant(&a))
		return absval__multiply(b, a.pos.offset);
	if (!absval__is_constant(&b))
		return ABSVAL_ANYTHING;
	number = b.pos.offset;

	switch (step->insn->op) {
	case INSN_MUL:
		return absval__multiply(a, number);
	case INSN_SHL:
		return (u64)number < 40 ? absval__multiply(a, 1LL << number) : ABSVAL_ANYTHING;
	case INSN_SHR:
	case INSN_SAR:
		return absval__shift_right(a, number);
	case INSN_AND:
		return absval__mask(a, number);
	default:
		/* Into bits that are known to be zero, "or" adds. */
		return a.kind == ABSVAL_NUMBER && number >= 0 && !a.pos.offset &&
				       number < (a.pos.stride & -a.pos.stride) ?
			       absval__add(a, b) :
			       ABSVAL_ANYTHING;
	}
}

static struct absval get_number(const struct transfer *step, const struct operand *op)
{
	return op->kind == OPERAND_IMMEDIATE ? absval__constant(op->value) : get(step, op);
}

/* Whether the instruction widens a register that holds the outcome of a comparison. */
static bool extends_flag(const struct tracker *tracker, const struct machine_insn *insn)
{
	const struct typed_offset *from;

	if (insn->op != INSN_MOVE || operand__gpr(&insn->a) < 0 || insn->a.bits >= insn->dest.bits)
		return false;
	from = &tracker->regs[insn->a.reg].pos;
	return from->is_either && from->stride == 1 && !from->offset;
}

/* What the destination will hold. */
static struct absval compute(const struct transfer *step)
{
	const struct machine_insn *insn = step->insn;
	struct absval a = get(step, &insn->a);

	switch (insn->op) {
	case INSN_MOVE:
	case INSN_SIGN_EXTEND:
		return a;
	case INSN_ADD:
		return absval__add(a, a.kind == ABSVAL_NUMBER ? get(step, &insn->b) :
								get_number(step, &insn->b));
	case INSN_SUB:
		return absval__subtract(a, get_number(step, &insn->b));
	case INSN_NEGATE:
		return absval__subtract(absval__constant(0), a);
	case INSN_XOR:
		return insn->a.kind == OPERAND_IMMEDIATE ? a : ABSVAL_ANYTHING;
	case INSN_SELECT:
		return absval__choose(a, get(step, &insn->b));
	default:
		return with_constant(step, a, get_number(step, &insn->b));
	}
}

void tracker__step(struct tracker *tracker, const struct cfg_node *at,
		   const struct machine_insn *insn)
{
	const struct transfer step = { tracker, tracker->origins->body, at, insn };
	struct absval first, second;

	if ((insn->op == INSN_SET || extends_flag(tracker, insn)) &&
	    operand__gpr(&insn->dest) >= 0) {
		tracker->regs[insn->dest.reg] = ABSVAL_FLAG;
		return;
	}
	switch (insn->op) {
	case INSN_MOVE ... INSN_SELECT:
		if (insn->dest.kind)
			put(&step, &insn->dest, compute(&step));
		break;
	case INSN_CALL:
		call(&step);
		break;
	case INSN_RETURN:
		origins__return(tracker->origins, &tracker->regs[REG_RESULT]);
		break;
	case INSN_PUSH:
		push(tracker, get(&step, &insn->a));
		break;
	case INSN_POP:
		put(&step, &insn->dest, pop(tracker));
		break;
	case INSN_LEAVE:
		tracker->regs[REG_STACK] = tracker->regs[REG_FRAME];
		tracker->regs[REG_FRAME] = pop(tracker);
		break;
	case INSN_SWAP:
		first = get(&step, &insn->a);
		second = get(&step, &insn->b);
		put(&step, &insn->a, second);
		put(&step, &insn->b, first);
		break;
	case INSN_COMPARE_SWAP:
		tracker->regs[REG_RESULT] = get(&step, &insn->a);
		break;
	default:
		insn__for_each_op(insn, op) {
			if (op->is_output)
				put(&step, op, ABSVAL_ANYTHING);
		}
	}
}
