// SPDX-License-Identifier: GPL-2.0
/*
 * Types that run against the flow. A pointer often arrives as a void pointer, or
 * in a register that DWARF says nothing of, and only a later statement puts it
 * into a variable. We note that at its origin, and go through the function again.
 */
#include <linux/zalloc.h>
#include "memloc/types/origins.h"

#define FIRST_RESULT	(1 + BODY_REGISTERS)

struct origins *origins__new(const struct body *body)
{
	struct origins *origins = zalloc(sizeof(*origins) +
					 (FIRST_RESULT + body->nr) * sizeof(struct origin));

	if (origins)
		origins->body = body;
	return origins;
}

static struct held origins__value(const struct origins *origins, u32 origin)
{
	struct held held = HELD_ANYTHING;

	if (origins->is_applied && origins->entries[origin].learnt.kind == HELD_POINTER)
		return origins->entries[origin].learnt;
	held.lineage.origin = origin;
	return held;
}

struct held origins__argument(const struct origins *origins, int reg)
{
	return origins__value(origins, 1 + reg);
}

struct held origins__result(const struct origins *origins, const struct body_insn *at)
{
	return origins__value(origins, FIRST_RESULT + (at - origins->body->instructions));
}

struct type *origins__result_type(const struct origins *origins, const struct body_insn *at)
{
	const struct held *learnt = &origins->entries[FIRST_RESULT +
						      (at - origins->body->instructions)].learnt;

	return learnt->kind == HELD_POINTER && !learnt->spot.offset ? learnt->spot.type : NULL;
}

void origins__learn(struct origins *origins, const struct held *held, const struct spot *spot)
{
	struct held *learnt = &origins->entries[held->lineage.origin].learnt;
	struct held now = { .kind = HELD_POINTER, .spot = *spot };
	s64 size = spot->type->size;

	/* A pointer to a scalar says too little: it may point into anything. */
	if (origins->is_applied || held->kind != HELD_NUMBER || !held->lineage.origin ||
	    !type__has_members(spot->type) || !size || held->lineage.stride % size)
		return;
	now.spot.offset -= held->lineage.offset;
	now.spot.stride = held->lineage.stride ? size : spot->stride;
	now.spot.is_single = false;

	if (learnt->kind == HELD_POINTER && spot__contains(&learnt->spot, &now.spot))
		return;
	if (learnt->kind == HELD_POINTER && spot__contains(&now.spot, &learnt->spot))
		*learnt = now;
	else
		held__merge(learnt, &now);
}

bool origins__is_returned(const struct origins *origins, const struct body_insn *at)
{
	return origins->entries[FIRST_RESULT + (at - origins->body->instructions)].is_returned;
}

void origins__return(struct origins *origins, const struct held *held)
{
	if (held->kind == HELD_NUMBER && !held->lineage.offset && !held->lineage.stride)
		origins->entries[held->lineage.origin].is_returned = true;
}

void origins__miss(struct origins *origins, const struct held *held)
{
	if (held->kind == HELD_NUMBER)
		origins->entries[held->lineage.origin].is_missed = true;
}

bool origins__apply(struct origins *origins)
{
	origins->is_applied = true;
	for (u32 i = 1; i < FIRST_RESULT + origins->body->nr; i++) {
		const struct origin *origin = &origins->entries[i];

		if (origin->is_missed && origin->learnt.kind == HELD_POINTER)
			return true;
	}
	return false;
}
