// SPDX-License-Identifier: GPL-2.0
/*
 * A function that is given a pointer to a long does not know that it lies in a
 * Book. The heap block does, if we know what its site allocates.
 */
#include "memloc/types/block_type.h"
#include "memloc/types/member_path.h"

/* Accesses alone settle a site's type when this many agree. */
#define MIN_VOTES	8

static bool block__can_hold(const struct block *block, struct type *type)
{
	return type->size && block->size < TYPE_MAX_SIZE &&
	       (type__is_open_ended(type) || !(block->size % type->size));
}

static bool path__has_type(const struct member_path *path, struct type *type)
{
	for (int i = 0; i < path->nr; i++) {
		if (type__same(path->steps[i].type, type))
			return true;
	}
	return false;
}

static bool fits_scalar(const struct member_path *path, struct type *scalar)
{
	const struct type *leaf = path->steps[path->nr - 1].type;

	if (type__has_members(scalar))
		return path__has_type(path, scalar);
	return leaf->kind == scalar->kind && leaf->size == scalar->size;
}

void block_type__apply(struct block_type *known, const struct block *block, u64 addr,
		       struct typed_access *access)
{
	struct type *said = access->field->type;
	bool is_struct = access->field->path;
	bool is_number = said && !is_struct && said->size > 1;
	s64 offset = addr - block->start;
	struct member_path path;
	struct typed_offset pos;
	bool is_first;

	if (is_struct && !said->size)
		return;
	if (!known->type && is_struct && block__can_hold(block, said) &&
	    !((offset - access->offset) % said->size))
		known->type = said;
	if (!known->type || known->is_refuted || !block__can_hold(block, known->type))
		return;

	pos = (struct typed_offset){ .type = known->type,
				     .offset = offset,
				     .stride = known->type->size };
	is_first = offset < known->type->size || type__is_open_ended(known->type);
	if (is_first)
		pos.stride = 0;
	if (!path__find(&path, &pos, access->size) && !path__find(&path, &pos, 0)) {
		known->is_refuted |= is_struct || is_number;
		return;
	}

	if (is_struct && known->is_declared && access->may_be_merged &&
	    type__is_lookalike(said, known->type) && !path__has_type(&path, said)) {
		access->is_merged = true;
		typed_access__fill(access, &path, NULL);
		return;
	}
	if (is_struct) {
		known->is_refuted |= !path__has_type(&path, said);
		known->is_array |= !is_first;
		known->votes += known->votes < MIN_VOTES;
		return;
	}
	if (is_number && !fits_scalar(&path, said)) {
		known->is_refuted |= !is_first;
		return;
	}
	/* After a struct may come a second one, or the bytes that it is the header of. */
	if ((known->is_declared || known->votes >= MIN_VOTES) &&
	    (is_first || known->is_array || is_number))
		typed_access__fill(access, &path, NULL);
}
