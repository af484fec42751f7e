// SPDX-License-Identifier: GPL-2.0
/*
 * Propagates types backwards. A pointer often arrives as a void pointer, or
 * in a register that DWARF says nothing of, and only a later statement puts it
 * into a variable. We note that at its origin, and go through the function again.
 */
#include <linux/zalloc.h>
#include "memloc/types/origins.h"

#define FIRST_RESULT	(1 + NR_GPRS)

struct origins *origins__new(const struct body *body)
{
	struct origins *origins = zalloc(sizeof(*origins) + (FIRST_RESULT + body->cfg->nr_nodes) *
								    sizeof(struct origin));

	if (origins)
		origins->body = body;
	return origins;
}

static u32 origins__of(const struct origins *origins, const struct cfg_node *at)
{
	return FIRST_RESULT + (at - origins->body->cfg->nodes);
}

static struct absval origins__value(const struct origins *origins, u32 origin)
{
	struct absval value = ABSVAL_ANYTHING;

	if (origins->is_applied && origins->entries[origin].learnt.kind == ABSVAL_POINTER)
		return origins->entries[origin].learnt;
	value.lineage.origin = origin;
	return value;
}

struct absval origins__argument(const struct origins *origins, int reg)
{
	return origins__value(origins, 1 + reg);
}

struct absval origins__result(const struct origins *origins, const struct cfg_node *at)
{
	return origins__value(origins, origins__of(origins, at));
}

struct type *origins__result_type(const struct origins *origins, const struct cfg_node *at)
{
	const struct absval *learnt = &origins->entries[origins__of(origins, at)].learnt;

	return learnt->kind == ABSVAL_POINTER && !learnt->pos.offset ? learnt->pos.type : NULL;
}

void origins__learn(struct origins *origins, const struct absval *value,
		    const struct typed_offset *pos)
{
	struct absval *learnt = &origins->entries[value->lineage.origin].learnt;
	struct absval now = { .kind = ABSVAL_POINTER, .pos = *pos };
	s64 size = pos->type->size;

	/* A pointer to a scalar says too little: it may point into anything. */
	if (origins->is_applied || value->kind != ABSVAL_NUMBER || !value->lineage.origin ||
	    !type__has_members(pos->type) || !size || value->lineage.stride % size)
		return;
	now.pos.offset -= value->lineage.offset;
	now.pos.stride = value->lineage.stride ? size : pos->stride;
	now.pos.is_single = false;

	if (learnt->kind == ABSVAL_POINTER && typed_offset__contains(&learnt->pos, &now.pos))
		return;
	if (learnt->kind == ABSVAL_POINTER && typed_offset__contains(&now.pos, &learnt->pos))
		*learnt = now;
	else
		absval__merge(learnt, &now);
}

bool origins__is_returned(const struct origins *origins, const struct cfg_node *at)
{
	return origins->entries[origins__of(origins, at)].is_returned;
}

void origins__return(struct origins *origins, const struct absval *value)
{
	if (value->kind == ABSVAL_NUMBER && !value->lineage.offset && !value->lineage.stride)
		origins->entries[value->lineage.origin].is_returned = true;
}

void origins__miss(struct origins *origins, const struct absval *value)
{
	if (value->kind == ABSVAL_NUMBER)
		origins->entries[value->lineage.origin].is_missed = true;
}

bool origins__apply(struct origins *origins)
{
	origins->is_applied = true;
	for (u32 i = 1; i < FIRST_RESULT + origins->body->cfg->nr_nodes; i++) {
		const struct origin *origin = &origins->entries[i];

		if (origin->is_missed && origin->learnt.kind == ABSVAL_POINTER)
			return true;
	}
	return false;
}
