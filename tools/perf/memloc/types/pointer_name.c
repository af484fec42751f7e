// SPDX-License-Identifier: GPL-2.0
/*
 * Calls data what the program calls the pointer to it. A name flows with the pointer, also
 * through a container's own members and from node to node.
 */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/names/intern.h"
#include "memloc/types/pointer_name.h"

/* A template whose pointers all lead to one type, as a vector's do, is one of the program's own. */
static bool is_container(struct type *type)
{
	struct type *held = NULL;

	if (!type__has_members(type) || type->is_library)
		return type__has_members(type);
	if (!type->name || !strchr(type->name, '<'))
		return false;
	type__for_each_member(type, member) {
		if (member->type->kind != TYPE_POINTER || member->is_hidden)
			continue;
		if (held && !type__same(held, member->type))
			return false;
		held = member->type;
	}
	return true;
}

static struct type *without_pointer(struct type *type)
{
	return type->kind == TYPE_POINTER ? type__target(type) : type;
}

struct type *pointer_name__container(const struct pointer_name *name)
{
	struct type *type = without_pointer(name->type);

	return is_container(type) && !name->is_element ? type : NULL;
}

static const struct pointer_name *keep(struct pointer_name name)
{
	struct pointer_name *kept = name.type->table ?
				    type_table__alloc(name.type->table, sizeof(*kept)) : NULL;

	if (kept)
		*kept = name;
	return kept;
}

const struct pointer_name *pointer_name__new(const char *name, struct type *type, int depth)
{
	bool is_iterator = without_pointer(type)->name &&
			   strcasestr(without_pointer(type)->name, "iter");

	/* Compilers make up names that start like these. */
	if (!name || strchr("~.#&", *name) || strstarts(name, "__") || !strcmp(name, "this") ||
	    !strcmp(name, "self") || is_iterator ||
	    (type__is_scalar(type) && type->kind != TYPE_POINTER))
		return NULL;
	return keep((struct pointer_name){
		name, type, .depth = clamp(depth, 0, 255),
		.rank = depth < 0 ? RANK_MEMBER :
			is_container(without_pointer(type)) ? RANK_CONTAINER : RANK_POINTER,
	});
}

const struct pointer_name *pointer_name__follow(const struct typed_offset *pos,
						const struct member_path *path)
{
	struct pointer_name name = pos->name ? *pos->name : (struct pointer_name){};
	bool changed = false, in_array = !pos->is_single;

	for (const struct path_step *step = path->steps; step < path->steps + path->nr - 1;
	     step++) {
		const struct type_member *member = step->member;
		bool is_inner;

		in_array = !member;
		if (!member || !member->name)
			continue;
		is_inner = is_container(step->type) || strstarts(member->name, "__") ||
			   type__same(without_pointer(member->type), step->type);
		if (is_inner && (name.name || step->type->is_library))
			continue;
		name = (struct pointer_name){
			member->name,
			member->type,
			.owner = step->type,
			.holder =
				name.name && !name.is_element &&
						type__same(without_pointer(name.type), step->type) ?
					name.name :
					NULL,
			.rank = is_inner ? RANK_INTERNAL : RANK_MEMBER,
		};
		changed = true;
	}
	if (name.name && in_array && !name.is_element && !pointer_name__container(&name)) {
		name.is_element = true;
		changed = true;
	}
	return changed ? keep(name) : pos->name;
}

const char *pointer_name__text(const struct pointer_name *name)
{
	const char *holder, *scope;
	size_t length;

	if (!name)
		return NULL;
	/* Where the code has only 'this', the struct's plain name stands for it. */
	holder = name->holder ?: name->owner ? type__name(name->owner) : "";
	/* Go's types start with the whole path of their package. */
	scope = memrchr(holder, ':', strcspn(holder, "<")) ?:
		memrchr(holder, '.', strcspn(holder, "<["));
	holder = scope ? scope + 1 : holder;
	length = strcspn(holder, "<");
	return internf("%.*s%s%s%s", (int)length, holder,
		       length ? type__separator(name->owner) : "", name->name,
		       name->is_element ? "[]" : "");
}
