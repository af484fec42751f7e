/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ABSTRACT_VALUE_H
#define __PERF_MEMLOC_ABSTRACT_VALUE_H

#include "memloc/types/member_path.h"

struct field;

enum absval_kind {
	ABSVAL_NOTHING,	/* the bottom: no path here has given it a value yet */
	ABSVAL_NUMBER,	/* with a stride of 1 this is anything, also a pointer of unknown type */
	ABSVAL_POINTER,
	ABSVAL_FRAME,	/* an address on the stack, counted from where it was before the call */
	ABSVAL_DISTANCE,	/* from one object to another, so that adding it changes the type */
	ABSVAL_VTABLE,	/* it says that the object's virtual base is this offset away */
};

/**
 * struct lineage - How an untyped value came from one whose type may yet be learnt.
 * @origin: That value: an argument, or what an instruction loaded or a call returned; or 0.
 * @offset: What has been added to it since.
 * @stride: An unknown multiple of this has been added too.
 */
struct lineage {
	u32 origin;
	s32 offset, stride;
};

/**
 * struct absval - An abstract value: what a register or a stack slot is known to hold.
 * @kind: Only a pointer has a type.
 * @pos: The value is its offset plus an unknown multiple of its stride.
 * @factor: Numbers that have the same one, other than 0, are the same multiple of their
 *	strides. That is how 8 * i - i is seen to be a multiple of 7.
 * @lineage: For a number, where it came from.
 * @via: The member that a pointer was loaded from, or NULL.
 */
struct absval {
	enum absval_kind	kind;
	u32			factor;
	struct typed_offset	pos;
	struct lineage		lineage;
	const struct field	*via;
};

#define ABSVAL_ANYTHING	((struct absval){ .kind = ABSVAL_NUMBER, .pos.stride = 1 })
#define ABSVAL_FLAG ((struct absval){ ABSVAL_NUMBER, .pos = { .stride = 1, .is_either = true } })

struct absval absval__constant(s64 number);
/* What a variable or member of this type holds. */
struct absval absval__of_type(struct type *type);

static inline bool absval__is_constant(const struct absval *value)
{
	return value->kind == ABSVAL_NUMBER && !value->pos.stride;
}

struct absval absval__add(struct absval a, struct absval b);
struct absval absval__subtract(struct absval a, struct absval b);
struct absval absval__multiply(struct absval a, s64 number);
struct absval absval__shift_right(struct absval a, unsigned int bits);
struct absval absval__mask(struct absval a, s64 mask);

/* The join: @into becomes what is true on both of two paths. Returns whether it changed. */
bool absval__merge(struct absval *into, const struct absval *other);
/* One of the two, as a conditional move picks it. */
struct absval absval__choose(struct absval a, struct absval b);
/* A variable that holds this value points to @pos. Keeps the better of the two. */
void absval__refine(struct absval *value, const struct typed_offset *pos);

#endif /* __PERF_MEMLOC_ABSTRACT_VALUE_H */
