// SPDX-License-Identifier: GPL-2.0
/*
 * Abstract interpretation in the domain of congruences: a value is an offset plus an
 * unknown multiple of a stride. To find the member in a[i].x, it is enough to know
 * that the code adds a multiple of the element's size.
 */
#include <stdlib.h>
#include <string.h>
#include "memloc/types/abstract_value.h"
#include "memloc/types/pointer_name.h"
#include "memloc/types/standard.h"

/* Null, the end markers of some containers, and error codes are no addresses. */
#define SMALL_NUMBER	4096

static s64 gcd(s64 a, s64 b)
{
	while (b) {
		s64 rest = a % b;

		a = b;
		b = rest;
	}
	return llabs(a);
}

static struct absval absval__checked(struct absval value)
{
	if (value.pos.offset <= -TYPE_MAX_SIZE || value.pos.offset >= TYPE_MAX_SIZE ||
	    value.pos.stride <= -TYPE_MAX_SIZE || value.pos.stride >= TYPE_MAX_SIZE)
		return ABSVAL_ANYTHING;
	return value;
}

struct absval absval__constant(s64 number)
{
	return absval__checked((struct absval){ .kind = ABSVAL_NUMBER, .pos.offset = number });
}

struct absval absval__of_type(struct type *type)
{
	if (!type || type->kind != TYPE_POINTER || type__target(type) == &type_void)
		return ABSVAL_ANYTHING;
	return (struct absval){ .kind = ABSVAL_POINTER, .pos.type = type->target };
}

static struct lineage lineage__add(struct lineage lineage, s64 offset, s64 stride)
{
	offset += lineage.offset;
	stride = gcd(stride, lineage.stride);
	if (!lineage.origin || offset != (s32)offset || stride != (s32)stride)
		return (struct lineage){};
	return (struct lineage){ lineage.origin, offset, stride };
}

struct absval absval__add(struct absval a, struct absval b)
{
	if (a.kind == ABSVAL_NOTHING || b.kind == ABSVAL_NOTHING)
		return (struct absval){};
	if (b.kind != ABSVAL_NUMBER)
		return a.kind == ABSVAL_NUMBER ? absval__add(b, a) : ABSVAL_ANYTHING;
	if (a.kind == ABSVAL_DISTANCE)
		return a;

	if (a.kind != ABSVAL_NUMBER || (a.lineage.origin && b.lineage.origin))
		a.lineage = (struct lineage){};
	else if (b.lineage.origin)
		a.lineage = lineage__add(b.lineage, a.pos.offset, a.pos.stride);
	else
		a.lineage = lineage__add(a.lineage, b.pos.offset, b.pos.stride);

	a.pos.offset += b.pos.offset;
	a.pos.is_either = a.pos.stride ? a.pos.is_either && !b.pos.stride : b.pos.is_either;
	if (a.kind == ABSVAL_NUMBER && !a.pos.stride) {
		a.pos.stride = b.pos.stride;
		a.factor = b.factor;
	} else if (a.factor && a.factor == b.factor) {
		a.pos.stride += b.pos.stride;
	} else if (b.pos.stride) {
		a.pos.stride = a.pos.stride ? gcd(a.pos.stride, b.pos.stride) : b.pos.stride;
		a.factor = 0;
	}
	return absval__checked(a);
}

struct absval absval__subtract(struct absval a, struct absval b)
{
	if (a.kind == ABSVAL_NOTHING || b.kind == ABSVAL_NOTHING || b.kind == ABSVAL_NUMBER)
		return absval__add(a, absval__multiply(b, -1));
	if (a.kind != ABSVAL_POINTER || b.kind != ABSVAL_POINTER ||
	    !type__same(a.pos.type, b.pos.type))
		return (struct absval){ .kind = ABSVAL_DISTANCE };

	return absval__checked((struct absval){
		.kind = ABSVAL_NUMBER,
		.pos.offset = a.pos.offset - b.pos.offset,
		.pos.stride = gcd(gcd(a.pos.stride, b.pos.stride), a.pos.type->size) ?: 1,
	});
}

struct absval absval__multiply(struct absval a, s64 number)
{
	if (a.kind == ABSVAL_NOTHING || number == 1)
		return a;
	if (a.kind != ABSVAL_NUMBER)
		a = ABSVAL_ANYTHING;
	a.lineage = (struct lineage){};
	if (__builtin_mul_overflow(a.pos.offset, number, &a.pos.offset) ||
	    __builtin_mul_overflow(a.pos.stride, number, &a.pos.stride))
		return ABSVAL_ANYTHING;
	return absval__checked(a);
}

struct absval absval__shift_right(struct absval a, unsigned int bits)
{
	if (a.kind == ABSVAL_NOTHING)
		return a;
	if (a.kind != ABSVAL_NUMBER || bits > 32 || a.pos.offset < 0 ||
	    a.pos.stride % (1LL << bits))
		return ABSVAL_ANYTHING;
	a.pos.offset >>= bits;
	a.pos.stride /= 1LL << bits;
	a.factor = 0;
	a.lineage = (struct lineage){};
	return a;
}

struct absval absval__mask(struct absval a, s64 mask)
{
	s64 lowest = mask & -(u64)mask;

	if (a.kind == ABSVAL_NOTHING)
		return a;
	if (absval__is_constant(&a))
		return absval__constant(a.pos.offset & mask);
	/* The low bits of a pointer can hold flags. */
	if (a.kind == ABSVAL_POINTER && mask < 0 && mask >= -8 && !a.pos.offset && !a.pos.stride)
		return a;
	if (a.kind == ABSVAL_NUMBER) {
		s64 known = gcd(a.pos.offset, a.pos.stride);

		if ((known & -known) > lowest)
			lowest = known & -known;
	}
	return absval__multiply(ABSVAL_ANYTHING, lowest);
}

static bool absval__is_small(const struct absval *value)
{
	return absval__is_constant(value) && llabs(value->pos.offset) < SMALL_NUMBER;
}

static struct typed_offset typed_offset__widen(struct typed_offset a, const struct typed_offset *b)
{
	a.is_either &= b->is_either && a.offset == b->offset && a.stride == b->stride &&
		       a.stride > 0;
	a.stride = gcd(gcd(a.stride, b->stride), a.offset - b->offset);
	a.is_single &= b->is_single && a.offset == b->offset;
	return a;
}

static struct absval absval__join_pointers(struct absval a, const struct absval *b)
{
	struct typed_offset common;
	struct member_path path;

	if (a.via != b->via)
		a.via = NULL;
	if (type__same(a.pos.type, b->pos.type)) {
		/* A loop can start one step before its array. */
		struct typed_offset first = typed_offset__widen(a.pos, &b->pos);
		struct typed_offset second = typed_offset__widen(b->pos, &a.pos);

		if (first.stride == a.pos.stride || path__find(&path, &first, 0)) {
			a.pos = first;
			return a;
		}
		if (path__find(&path, &second, 0)) {
			a.pos = second;
			return a;
		}
	}
	if (!typed_offset__common(&a.pos, &b->pos, &common))
		return ABSVAL_ANYTHING;
	/* A search ends at a node, or at the container's own head, which has no data. */
	if (!common.offset && !b->pos.offset && standard__is_node(b->pos.type, common.type))
		return *b;
	if (common.offset || a.pos.offset || !standard__is_node(a.pos.type, common.type))
		a.pos = common;
	return a;
}

static struct absval absval__join(struct absval a, const struct absval *b)
{
	if (b->kind == ABSVAL_NOTHING || (a.kind == ABSVAL_POINTER && absval__is_small(b)))
		return a;
	if (a.kind == ABSVAL_NOTHING || (b->kind == ABSVAL_POINTER && absval__is_small(&a)))
		return *b;
	if (a.kind == ABSVAL_DISTANCE || b->kind == ABSVAL_DISTANCE)
		return (struct absval){ .kind = ABSVAL_DISTANCE };
	if (a.kind != b->kind)
		return ABSVAL_ANYTHING;
	if (a.kind == ABSVAL_POINTER)
		return absval__join_pointers(a, b);
	/* Null does not make a pointer another one. */
	if (absval__is_constant(&a) && !a.pos.offset)
		a.lineage = b->lineage;
	a.pos = typed_offset__widen(a.pos, &b->pos);
	if (absval__is_constant(b) && !b->pos.offset)
		return a;
	if (a.lineage.origin != b->lineage.origin)
		a.lineage.origin = 0;
	a.lineage = lineage__add(a.lineage, 0, gcd(b->lineage.stride,
						   (s64)a.lineage.offset - b->lineage.offset));
	return a;
}

/* Most joins change nothing, and are of one of these kinds. */
static bool absval__covers(const struct absval *a, const struct absval *b)
{
	if (a->pos.offset || a->pos.is_either || a->pos.is_single || a->factor)
		return false;
	if (a->kind == ABSVAL_POINTER)
		return !a->pos.stride && !memcmp(a, b, sizeof(*a));
	if (a->kind != ABSVAL_NUMBER || a->pos.stride != 1 || a->pos.type || a->pos.name ||
	    a->via || a->lineage.offset || a->lineage.stride)
		return false;
	return a->lineage.origin ? !memcmp(a, b, sizeof(*a)) : b->kind != ABSVAL_DISTANCE;
}

bool absval__merge(struct absval *into, const struct absval *other)
{
	struct absval old = *into;

	if (absval__covers(into, other))
		return false;
	*into = absval__checked(absval__join(old, other));
	into->factor = 0;
	into->pos.is_either &= into->pos.stride > 0;
	into->pos.stride = llabs(into->pos.stride);
	into->pos.name = into->kind != ABSVAL_POINTER ? NULL :
			 pointer_name__better(old.pos.name, other->pos.name);
	return into->kind != old.kind || into->pos.name != old.pos.name ||
	       into->via != old.via ||
	       memcmp(&into->lineage, &old.lineage, sizeof(old.lineage)) ||
	       into->pos.type != old.pos.type || into->pos.offset != old.pos.offset ||
	       into->pos.stride != old.pos.stride || into->pos.is_single != old.pos.is_single ||
	       into->pos.is_either != old.pos.is_either;
}

struct absval absval__choose(struct absval a, struct absval b)
{
	if (a.kind == b.kind && (a.kind == ABSVAL_NUMBER || a.kind == ABSVAL_POINTER) &&
	    a.pos.type == b.pos.type && !a.pos.stride && !b.pos.stride &&
	    a.pos.offset != b.pos.offset) {
		a.pos.stride = b.pos.offset - a.pos.offset;
		a.pos.is_either = true;
		return absval__checked(a);
	}
	absval__merge(&a, &b);
	return a;
}

static void absval__retype(struct absval *value, const struct typed_offset *pos)
{
	struct typed_offset *own = &value->pos;

	if (value->kind == ABSVAL_FRAME)
		return;
	if (value->kind == ABSVAL_POINTER &&
	    (typed_offset__contains(own, pos) || (own->is_either && type__is_scalar(pos->type))))
		return;
	if (value->kind == ABSVAL_POINTER && type__same(own->type, pos->type)) {
		/* The variable has moved on to another element, so there is an array. */
		bool moved = !own->stride && own->type->size &&
			     !((own->offset - pos->offset) % own->type->size);

		*own = *pos;
		own->stride = moved ? own->type->size : 0;
		return;
	}
	*value = (struct absval){ .kind = ABSVAL_POINTER, .pos = *pos };
}

void absval__refine(struct absval *value, const struct typed_offset *pos)
{
	const struct pointer_name *name = pointer_name__better(value->pos.name, pos->name);

	absval__retype(value, pos);
	if (value->kind == ABSVAL_POINTER)
		value->pos.name = name;
}
