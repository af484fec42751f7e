// SPDX-License-Identifier: GPL-2.0
/*
 * Arithmetic on values that are partly known. To find the member in a[i].x, it
 * is enough to know that the code adds a multiple of the element's size.
 */
#include <stdlib.h>
#include <string.h>
#include "memloc/types/abstract_value.h"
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

static struct held held__checked(struct held held)
{
	if (held.spot.offset <= -TYPE_MAX_SIZE || held.spot.offset >= TYPE_MAX_SIZE ||
	    held.spot.stride <= -TYPE_MAX_SIZE || held.spot.stride >= TYPE_MAX_SIZE)
		return HELD_ANYTHING;
	return held;
}

struct held held__constant(s64 number)
{
	return held__checked((struct held){ .kind = HELD_NUMBER, .spot.offset = number });
}

struct held held__of_type(struct type *type)
{
	if (!type || type->kind != TYPE_POINTER || type__target(type) == &type_void)
		return HELD_ANYTHING;
	return (struct held){ .kind = HELD_POINTER, .spot.type = type->target };
}

static struct lineage lineage__add(struct lineage lineage, s64 offset, s64 stride)
{
	offset += lineage.offset;
	stride = gcd(stride, lineage.stride);
	if (!lineage.origin || offset != (s32)offset || stride != (s32)stride)
		return (struct lineage){};
	return (struct lineage){ lineage.origin, offset, stride };
}

struct held held__add(struct held a, struct held b)
{
	if (a.kind == HELD_NOTHING || b.kind == HELD_NOTHING)
		return (struct held){};
	if (b.kind != HELD_NUMBER)
		return a.kind == HELD_NUMBER ? held__add(b, a) : HELD_ANYTHING;
	if (a.kind == HELD_DISTANCE)
		return a;

	if (a.kind != HELD_NUMBER || (a.lineage.origin && b.lineage.origin))
		a.lineage = (struct lineage){};
	else if (b.lineage.origin)
		a.lineage = lineage__add(b.lineage, a.spot.offset, a.spot.stride);
	else
		a.lineage = lineage__add(a.lineage, b.spot.offset, b.spot.stride);

	a.spot.offset += b.spot.offset;
	a.spot.is_either = a.spot.stride ? a.spot.is_either && !b.spot.stride : b.spot.is_either;
	if (a.kind == HELD_NUMBER && !a.spot.stride) {
		a.spot.stride = b.spot.stride;
		a.factor = b.factor;
	} else if (a.factor && a.factor == b.factor) {
		a.spot.stride += b.spot.stride;
	} else if (b.spot.stride) {
		a.spot.stride = a.spot.stride ? gcd(a.spot.stride, b.spot.stride) : b.spot.stride;
		a.factor = 0;
	}
	return held__checked(a);
}

struct held held__subtract(struct held a, struct held b)
{
	if (a.kind == HELD_NOTHING || b.kind == HELD_NOTHING || b.kind == HELD_NUMBER)
		return held__add(a, held__multiply(b, -1));
	if (a.kind != HELD_POINTER || b.kind != HELD_POINTER ||
	    !type__same(a.spot.type, b.spot.type))
		return (struct held){ .kind = HELD_DISTANCE };

	return held__checked((struct held){
		.kind = HELD_NUMBER,
		.spot.offset = a.spot.offset - b.spot.offset,
		.spot.stride = gcd(gcd(a.spot.stride, b.spot.stride), a.spot.type->size) ?: 1,
	});
}

struct held held__multiply(struct held a, s64 number)
{
	if (a.kind == HELD_NOTHING || number == 1)
		return a;
	if (a.kind != HELD_NUMBER)
		a = HELD_ANYTHING;
	a.lineage = (struct lineage){};
	if (__builtin_mul_overflow(a.spot.offset, number, &a.spot.offset) ||
	    __builtin_mul_overflow(a.spot.stride, number, &a.spot.stride))
		return HELD_ANYTHING;
	return held__checked(a);
}

struct held held__shift_right(struct held a, unsigned int bits)
{
	if (a.kind == HELD_NOTHING)
		return a;
	if (a.kind != HELD_NUMBER || bits > 32 || a.spot.offset < 0 ||
	    a.spot.stride % (1LL << bits))
		return HELD_ANYTHING;
	a.spot.offset >>= bits;
	a.spot.stride /= 1LL << bits;
	a.factor = 0;
	a.lineage = (struct lineage){};
	return a;
}

struct held held__mask(struct held a, s64 mask)
{
	s64 lowest = mask & -(u64)mask;

	if (a.kind == HELD_NOTHING)
		return a;
	if (held__is_constant(&a))
		return held__constant(a.spot.offset & mask);
	/* The low bits of a pointer can hold flags. */
	if (a.kind == HELD_POINTER && mask < 0 && mask >= -8 && !a.spot.offset && !a.spot.stride)
		return a;
	if (a.kind == HELD_NUMBER) {
		s64 known = gcd(a.spot.offset, a.spot.stride);

		if ((known & -known) > lowest)
			lowest = known & -known;
	}
	return held__multiply(HELD_ANYTHING, lowest);
}

static bool held__is_small(const struct held *held)
{
	return held__is_constant(held) && llabs(held->spot.offset) < SMALL_NUMBER;
}

static struct spot spot__widen(struct spot a, const struct spot *b)
{
	a.is_either &= b->is_either && a.offset == b->offset && a.stride == b->stride &&
		       a.stride > 0;
	a.stride = gcd(gcd(a.stride, b->stride), a.offset - b->offset);
	a.is_single &= b->is_single && a.offset == b->offset;
	return a;
}

static struct held held__join_pointers(struct held a, const struct held *b)
{
	struct spot common;
	struct member_path path;

	if (a.via != b->via)
		a.via = NULL;
	if (type__same(a.spot.type, b->spot.type)) {
		/* A loop can start one step before its array. */
		struct spot first = spot__widen(a.spot, &b->spot);
		struct spot second = spot__widen(b->spot, &a.spot);

		if (first.stride == a.spot.stride || path__find(&path, &first, 0)) {
			a.spot = first;
			return a;
		}
		if (path__find(&path, &second, 0)) {
			a.spot = second;
			return a;
		}
	}
	if (!spot__common(&a.spot, &b->spot, &common))
		return HELD_ANYTHING;
	/* A search ends at a node, or at the container's own head, which has no data. */
	if (!common.offset && !b->spot.offset && standard__is_node(b->spot.type, common.type))
		return *b;
	if (common.offset || a.spot.offset || !standard__is_node(a.spot.type, common.type))
		a.spot = common;
	return a;
}

static struct held held__join(struct held a, const struct held *b)
{
	if (b->kind == HELD_NOTHING || (a.kind == HELD_POINTER && held__is_small(b)))
		return a;
	if (a.kind == HELD_NOTHING || (b->kind == HELD_POINTER && held__is_small(&a)))
		return *b;
	if (a.kind == HELD_DISTANCE || b->kind == HELD_DISTANCE)
		return (struct held){ .kind = HELD_DISTANCE };
	if (a.kind != b->kind)
		return HELD_ANYTHING;
	if (a.kind == HELD_POINTER)
		return held__join_pointers(a, b);
	/* Null does not make a pointer another one. */
	if (held__is_constant(&a) && !a.spot.offset)
		a.lineage = b->lineage;
	a.spot = spot__widen(a.spot, &b->spot);
	if (held__is_constant(b) && !b->spot.offset)
		return a;
	if (a.lineage.origin != b->lineage.origin)
		a.lineage.origin = 0;
	a.lineage = lineage__add(a.lineage, 0, gcd(b->lineage.stride,
						   (s64)a.lineage.offset - b->lineage.offset));
	return a;
}

bool held__merge(struct held *into, const struct held *other)
{
	struct held old = *into;

	*into = held__checked(held__join(old, other));
	into->factor = 0;
	into->spot.is_either &= into->spot.stride > 0;
	into->spot.stride = llabs(into->spot.stride);
	return into->kind != old.kind || into->via != old.via ||
	       memcmp(&into->lineage, &old.lineage, sizeof(old.lineage)) ||
	       into->spot.type != old.spot.type || into->spot.offset != old.spot.offset ||
	       into->spot.stride != old.spot.stride || into->spot.is_single != old.spot.is_single ||
	       into->spot.is_either != old.spot.is_either;
}

struct held held__choose(struct held a, struct held b)
{
	if (a.kind == b.kind && (a.kind == HELD_NUMBER || a.kind == HELD_POINTER) &&
	    a.spot.type == b.spot.type && !a.spot.stride && !b.spot.stride &&
	    a.spot.offset != b.spot.offset) {
		a.spot.stride = b.spot.offset - a.spot.offset;
		a.spot.is_either = true;
		return held__checked(a);
	}
	held__merge(&a, &b);
	return a;
}

void held__refine(struct held *held, const struct spot *spot)
{
	struct spot *own = &held->spot;

	if (held->kind == HELD_FRAME)
		return;
	if (held->kind == HELD_POINTER &&
	    (spot__contains(own, spot) || (own->is_either && type__is_scalar(spot->type))))
		return;
	if (held->kind == HELD_POINTER && type__same(own->type, spot->type)) {
		/* The variable has moved on to another element, so there is an array. */
		bool moved = !own->stride && own->type->size &&
			     !((own->offset - spot->offset) % own->type->size);

		*own = *spot;
		own->stride = moved ? own->type->size : 0;
		return;
	}
	*held = (struct held){ .kind = HELD_POINTER, .spot = *spot };
}
