// SPDX-License-Identifier: GPL-2.0
/*
 * From an offset in a type to the member there. Code often casts a pointer
 * without a variable that would tell us, so an access that lies outside the
 * type, in a hole, or across a pointer means that the type is wrong.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "memloc/types/member_path.h"
#include "memloc/types/standard.h"

#define MAX_VISITS	2048

enum fit {
	FIT_NONE,
	FIT_LOOSE,	/* a part of an integer, or several members at once */
	FIT_EXACT,
};

struct path_search {
	struct member_path	*path;
	u32			size;
	int			visits;
};

static s64 modulo(s64 number, s64 divisor)
{
	return (number % divisor + divisor) % divisor;
}

/* Moves a typed offset in an array of its type to the first element. Fails if it is outside. */
static bool typed_offset__normalize(struct typed_offset *pos)
{
	struct type *type = type__complete(pos->type);

	if (type->kind == TYPE_OPAQUE || type->kind == TYPE_FUNCTION)
		return false;
	if (type__is_open_ended(type))
		return pos->offset >= 0;
	if (!type->size)
		return false;
	/*
	 * Beyond a struct there is more often a derived struct than a second one,
	 * so that takes an index or a loop as proof.
	 */
	if (!pos->is_single &&
	    (type__is_scalar(type) || (pos->stride && !(pos->stride % type->size)))) {
		pos->offset = modulo(pos->offset, type->size);
		pos->stride = 0;
	} else if (!pos->is_single && llabs(pos->stride) > 1 && !(type->size % pos->stride)) {
		pos->offset = modulo(pos->offset, type->size);
	}
	return pos->offset >= 0 && pos->offset < type->size;
}

static bool member__covers(const struct type_member *member, struct type *holder, s64 offset)
{
	if (offset < member->offset)
		return false;
	return offset < member->offset + member->size ||
	       (member == &holder->members[holder->nr_members - 1] &&
		type__is_open_ended(member->type));
}

/* Moves @pos from an array to its element. */
static bool typed_offset__enter_element(struct typed_offset *pos)
{
	struct type *element = type__target(pos->type);

	if (!element->size ||
	    (pos->offset >= pos->type->size && !type__is_open_ended(pos->type)))
		return false;
	if (!(pos->stride % element->size) || type__is_scalar(element))
		pos->stride = 0;
	pos->offset %= element->size;
	pos->type = element;
	return true;
}

static struct typed_offset typed_offset__enter_member(struct typed_offset pos,
						      const struct type_member *member)
{
	pos.type = member->type;
	pos.offset -= member->offset;
	return pos;
}

static enum fit scalar_fit(const struct typed_offset *pos, u32 size)
{
	if (pos->stride || pos->offset >= pos->type->size)
		return FIT_NONE;
	if (!size || (!pos->offset && size == pos->type->size))
		return FIT_EXACT;
	if (!pos->offset && size > pos->type->size)
		return FIT_LOOSE;
	/* x87 moves 10 of the 16 bytes of a long double. */
	return (pos->type->kind == TYPE_INTEGER || size == 10) &&
	       pos->offset + size <= pos->type->size ? FIT_LOOSE : FIT_NONE;
}

static struct type *path__last_pointer(const struct member_path *path)
{
	const struct path_step *last = &path->steps[path->nr - 1];

	return last->type->kind == TYPE_POINTER && !last->offset ? last->type : NULL;
}

static enum fit descend(struct path_search *search, struct typed_offset pos, int depth);

static enum fit descend_member(struct path_search *search, const struct typed_offset *pos,
			       int depth, const struct type_member *member)
{
	struct member_path *path = search->path;
	enum fit fit;

	path->steps[depth].member = member;
	if (member->bits) {
		path->steps[depth + 1] = (struct path_step){ .type = member->type };
		path->nr = depth + 2;
		path->certain = path->nr;
		return pos->stride ? FIT_NONE : FIT_EXACT;
	}
	fit = descend(search, typed_offset__enter_member(*pos, member), depth + 1);
	/* Rust hides an enum's tag in the values that a variant's data cannot have. */
	if (fit && member->is_hidden && pos->type->kind == TYPE_UNION && member->size == 8)
		return FIT_LOOSE;
	return fit;
}

/* Members overlap in a union, and so do empty base classes and bit fields in a struct. */
static enum fit descend_members(struct path_search *search, const struct typed_offset *pos,
				int depth)
{
	const struct type_member *best = NULL, *last = NULL;
	struct type *best_pointer = NULL, *pointer;
	struct member_path *path = search->path;
	enum fit best_fit = FIT_NONE, fit;
	bool several = false, mixed = false;

	type__for_each_member(pos->type, member) {
		if (!member__covers(member, pos->type, pos->offset))
			continue;
		last = member;
		fit = descend_member(search, pos, depth, member);
		if (fit == FIT_NONE || fit < best_fit)
			continue;
		pointer = path__last_pointer(path);
		several = fit == best_fit;
		mixed = several && (mixed || (pointer && best_pointer &&
					      !type__same(pointer, best_pointer)));
		if (!several || (pointer && !best_pointer)) {
			best = member;
			best_pointer = pointer;
		}
		best_fit = fit;
	}
	if (!best || (best != last && !descend_member(search, pos, depth, best)))
		return FIT_NONE;
	if (several && pos->type->kind == TYPE_UNION)
		path->certain = depth + 1;
	path->is_mixed |= mixed;
	return best_fit;
}

static enum fit descend(struct path_search *search, struct typed_offset pos, int depth)
{
	struct member_path *path = search->path;

	if (depth >= TYPE_MAX_DEPTH - 1 || --search->visits < 0)
		return FIT_NONE;
	path->steps[depth] = (struct path_step){ type__complete(pos.type), pos.offset, NULL };
	path->nr = depth + 1;
	path->certain = path->nr;
	path->is_mixed = false;

	if (type__has_members(pos.type))
		return descend_members(search, &pos, depth);
	if (pos.type->kind == TYPE_ARRAY) {
		/* Words in the bytes after a struct belong to whatever was put there. */
		if (search->size >= sizeof(u64) && type__is_open_ended(pos.type) &&
		    type__target(pos.type)->size == 1)
			return FIT_NONE;
		return typed_offset__enter_element(&pos) ? descend(search, pos, depth + 1) :
							   FIT_NONE;
	}
	if (pos.type->kind == TYPE_OPAQUE)
		return pos.stride ? FIT_NONE : FIT_LOOSE;
	return scalar_fit(&pos, search->size);
}

static bool path__search(struct member_path *path, const struct typed_offset *pos, u32 size)
{
	struct path_search search = { .path = path, .size = size, .visits = MAX_VISITS };
	struct typed_offset start = *pos;
	enum fit fit;

	if (!typed_offset__normalize(&start))
		return false;
	fit = descend(&search, start, 0);
	/* A char pointer can point at anything. Other scalars can be read by the vector. */
	if (fit == FIT_LOOSE && type__is_scalar(start.type))
		return start.type->size > 1 && (size >= 16 || size < start.type->size ||
						start.type->kind == TYPE_FLOAT);
	return fit != FIT_NONE;
}

/* Code for a[i - 1] has a displacement just before the array. */
static bool path__search_next_element(struct member_path *path, struct typed_offset pos, u32 size)
{
	s64 stride = llabs(pos.stride);

	pos.offset += stride;
	if (stride < 2 || !path__search(path, &pos, size))
		return false;
	for (int i = 1; i < path->nr - 1; i++) {
		if (!path->steps[i].member && path->steps[i + 1].type->size == stride &&
		    path->steps[i].offset < stride)
			return true;
	}
	return false;
}

/* Takes two members of one struct and of one type, such as a node's left and right. */
static bool path__search_either(struct member_path *path, struct typed_offset pos, u32 size)
{
	struct member_path other;
	s64 stride = pos.stride;
	int last;

	pos.stride = 0;
	pos.offset += min_t(s64, stride, 0);
	if (!path__search(path, &pos, size))
		return false;
	pos.offset += llabs(stride);
	last = path->nr - 2;
	if (!path__search(&other, &pos, size) || other.nr != path->nr || last < 0 ||
	    path->certain < path->nr || !other.steps[last].member ||
	    !type__same(other.steps[last + 1].type, path->steps[last + 1].type))
		return false;
	for (int i = 0; i < last; i++) {
		if (other.steps[i].member != path->steps[i].member)
			return false;
	}
	path->rival = other.steps[last].member;
	return true;
}

bool path__find(struct member_path *path, const struct typed_offset *pos, u32 size)
{
	path->rival = NULL;
	path->bits = 0;
	path->is_nil_check = false;
	if (path__search(path, pos, size))
		return true;
	return pos->is_either ? path__search_either(path, *pos, size) :
				 path__search_next_element(path, *pos, size);
}

struct type *path__pointer(const struct member_path *path)
{
	struct type *pointer = path->is_mixed ? NULL : path__last_pointer(path), *node;

	for (int i = path->nr - 2; pointer && i >= 0 && path->steps[i].type->is_library; i--) {
		node = standard__node_pointer(path->steps[i].type, pointer);
		if (node)
			return node;
	}
	return pointer;
}

static bool starts_at(struct typed_offset pos, struct type *wanted, int *visits)
{
	if (--*visits < 0)
		return false;
	if (!pos.offset && pos.type->size == wanted->size && type__same(pos.type, wanted))
		return !pos.stride;
	if (pos.type->kind == TYPE_ARRAY) {
		if (!typed_offset__enter_element(&pos))
			return false;
		/* An array of bytes often holds numbers of a size that is chosen at run time. */
		return (pos.type->size == 1 && wanted->kind == TYPE_INTEGER) ||
		       starts_at(pos, wanted, visits);
	}
	/* Code reads a long as an unsigned long, and any pointer as a void pointer. */
	if (!type__has_members(pos.type))
		return !pos.offset && !pos.stride && pos.type->size == wanted->size &&
		       type__is_scalar(pos.type) && type__is_scalar(wanted) &&
		       (pos.type->kind == TYPE_FLOAT) == (wanted->kind == TYPE_FLOAT);

	type__for_each_member(pos.type, member) {
		if (!member__covers(member, pos.type, pos.offset))
			continue;
		if (member->type->kind == TYPE_OPAQUE)
			type__complete(member->type);
		if (starts_at(typed_offset__enter_member(pos, member), wanted, visits))
			return true;
	}
	return false;
}

bool typed_offset__contains(const struct typed_offset *outer, const struct typed_offset *inner)
{
	struct typed_offset start = *outer;
	int visits = 8 * TYPE_MAX_DEPTH;

	start.offset -= inner->offset;
	if (outer->type == inner->type && !start.offset && !start.stride)
		return true;
	if (outer->type->kind == TYPE_OPAQUE || inner->type->kind == TYPE_OPAQUE)
		return !start.offset && outer->type->name && inner->type->name &&
		       !strcmp(outer->type->name, inner->type->name);
	return typed_offset__normalize(&start) && starts_at(start, inner->type, &visits);
}

bool typed_offset__common(const struct typed_offset *a, const struct typed_offset *b,
			  struct typed_offset *common)
{
	struct member_path path;

	if (!path__find(&path, a, 0))
		return false;
	for (int i = 0; i < path.certain; i++) {
		const struct path_step *step = &path.steps[i];

		*common = (struct typed_offset){ .type = step->type, .offset = step->offset };
		if (typed_offset__contains(b, common) && typed_offset__contains(a, common))
			return true;
	}
	return false;
}
