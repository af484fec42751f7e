/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HELD_H
#define __PERF_MEMLOC_HELD_H

#include "memloc/types/member_path.h"

struct field;

enum held_kind {
	HELD_NOTHING,	/* no way here has been seen to give it a value */
	HELD_NUMBER,	/* with a stride of 1 this is anything, also a pointer of unknown type */
	HELD_POINTER,
	HELD_FRAME,	/* an address on the stack, counted from where it was before the call */
	HELD_DISTANCE,	/* from one object to another, so that adding it changes the type */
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
 * struct held - What a register or a stack slot is known to hold.
 * @kind: Only a pointer has a type.
 * @spot: The value is its offset plus an unknown multiple of its stride.
 * @factor: Numbers that have the same one, other than 0, are the same multiple of their
 *	strides. That is how 8 * i - i is seen to be a multiple of 7.
 * @lineage: For a number, where it came from.
 * @via: The member that a pointer was loaded from, or NULL.
 */
struct held {
	enum held_kind		kind;
	u32			factor;
	struct spot		spot;
	struct lineage		lineage;
	const struct field	*via;
};

#define HELD_ANYTHING	((struct held){ .kind = HELD_NUMBER, .spot.stride = 1 })
#define HELD_FLAG	((struct held){ HELD_NUMBER, .spot = { .stride = 1, .is_either = true } })

struct held held__constant(s64 number);
/* What a variable or member of this type holds. */
struct held held__of_type(struct type *type);

static inline bool held__is_constant(const struct held *held)
{
	return held->kind == HELD_NUMBER && !held->spot.stride;
}

struct held held__add(struct held a, struct held b);
struct held held__subtract(struct held a, struct held b);
struct held held__multiply(struct held a, s64 number);
struct held held__shift_right(struct held a, unsigned int bits);
struct held held__mask(struct held a, s64 mask);

/* Where two ways meet, @into becomes what is true on both. Returns whether it changed. */
bool held__merge(struct held *into, const struct held *other);
/* One of the two, as a conditional move picks it. */
struct held held__choose(struct held a, struct held b);
/* A variable that holds this value points to @spot. Keeps the better of the two. */
void held__refine(struct held *held, const struct spot *spot);

#endif /* __PERF_MEMLOC_HELD_H */
