// SPDX-License-Identifier: GPL-2.0
/* Data types, whichever kind of debug info they came from. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/names/intern.h"
#include "memloc/types/type.h"

/* A search through members gives up after this many: damaged types can branch without end. */
#define MAX_VISITS	4096

struct type type_void = { .name = "void", .canonical = &type_void };

struct allocation {
	struct allocation	*next;
	u64			data[];
};

void type_table__init(struct type_table *table)
{
	*table = (struct type_table){};
	number_map__init(&table->canonical);
	number_map__init(&table->fields);
}

void type_table__exit(struct type_table *table)
{
	while (table->allocations) {
		struct allocation *next = table->allocations->next;

		free(table->allocations);
		table->allocations = next;
	}
	hashmap__clear(&table->canonical);
	hashmap__clear(&table->fields);
}

void *type_table__alloc(struct type_table *table, size_t size)
{
	struct allocation *allocation = table ? calloc(1, sizeof(*allocation) + size) : NULL;

	if (!allocation)
		return NULL;
	allocation->next = table->allocations;
	table->allocations = allocation;
	return allocation->data;
}

/* A pointer goes by its target's name, as some units see only a declaration of that. */
static u64 type__name_hash(struct type *type, int depth)
{
	bool derived = type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY;

	if (!derived || depth > TYPE_MAX_DEPTH)
		return key__mix(str_hash(type->name ?: ""), type->line);
	return key__mix(key__mix(type->kind, type->size),
			type__name_hash(type__target(type), depth + 1));
}

/* Two C files can each have a "struct node", so the members count too. */
static u64 type__fingerprint(struct type *type)
{
	u64 hash = key__mix(type__name_hash(type, 0), type->size);

	if (type__has_members(type)) {
		type__for_each_member(type, member)
			hash = key__mix(key__mix(hash, str_hash(member->name ?: "")),
					member->offset);
	}
	return hash;
}

struct type *type__canonical(struct type *type)
{
	if (!type->canonical) {
		long fingerprint = type__fingerprint(type);

		if (!hashmap__find(&type->table->canonical, fingerprint, &type->canonical)) {
			type->canonical = type;
			hashmap__add(&type->table->canonical, fingerprint, type);
		}
	}
	if (!type->canonical->alias)
		type->canonical->alias = type->alias;
	return type->canonical;
}

struct type *type__pointer_to(struct type *type)
{
	if (!type->pointer) {
		type->pointer = type_table__alloc(type->table, sizeof(*type));
		if (!type->pointer)
			return &type_void;
		*type->pointer = (struct type){
			.table = type->table,
			.kind = TYPE_POINTER,
			.language = type->language,
			.size = sizeof(u64),
			.target = type,
		};
	}
	return type->pointer;
}

static const char *type__spell(struct type *type, int depth)
{
	const char *target, *bounds;

	if (type__has_members(type))
		type = type__canonical(type);
	if (type->alias || type->name)
		return type->alias ?: type->name;
	if (type->kind == TYPE_FUNCTION)
		return "function";
	if ((type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY) || depth > TYPE_MAX_DEPTH)
		return type->kind == TYPE_UNION ? "(anonymous union)" : "(anonymous)";

	target = type__spell(type__target(type), depth + 1) ?: "?";
	if (type->kind == TYPE_POINTER && type->language >= LANGUAGE_RUST)
		return internf("*%s", target);
	if (type->kind == TYPE_POINTER)
		return internf("%s%s*", target, type->target &&
				     type->target->kind == TYPE_POINTER ? "" : " ");

	bounds = type__target(type)->kind == TYPE_ARRAY ? strchrnul(target, '[') : "";
	if (!type->size || !type__target(type)->size)
		return internf("%.*s[]%s", (int)(strlen(target) - strlen(bounds)), target,
			       bounds);
	return internf("%.*s[%" PRId64 "]%s", (int)(strlen(target) - strlen(bounds)), target,
		       type->size / type->target->size, bounds);
}

const char *type__name(struct type *type)
{
	if (type__has_members(type))
		type = type__canonical(type);
	if (!type->alias && !type->name)
		type->alias = type__spell(type, 0);
	return type->alias ?: type->name ?: "?";
}

static u32 type__find_alignment(struct type *type, int *visits)
{
	u32 align = 1;

	if (type->align)
		return type->align;
	if (--*visits < 0)
		return 1;
	if (type->kind == TYPE_ARRAY)
		return type__find_alignment(type__target(type), visits);
	if (!type__has_members(type)) {
		s64 size = type->size | (type__is_scalar(type) ? 16 : 8);

		return type->size ? size & -size : 1;
	}

	type__for_each_member(type, member) {
		u32 wanted = member->align ?: type__find_alignment(member->type, visits);

		/* DWARF does not say that a struct is packed, but its offsets do. */
		if (type->size % wanted || (!member->bits && member->offset % wanted))
			return type->align = 1;
		align = max(align, wanted);
	}
	return type->align = align;
}

u32 type__alignment(struct type *type)
{
	int visits = MAX_VISITS;

	return type__find_alignment(type, &visits);
}

static bool type__has_no_data(struct type *type, int *visits)
{
	if (!type__has_members(type) || type->size > 1 || --*visits < 0)
		return false;
	type__for_each_member(type, member) {
		if (!type__has_no_data(member->type, visits))
			return false;
	}
	return true;
}

bool type__is_empty(struct type *type)
{
	int visits = TYPE_MAX_DEPTH;

	return type__has_no_data(type, &visits);
}

bool type__is_open_ended(struct type *type)
{
	for (int depth = 0; depth < TYPE_MAX_DEPTH; depth++) {
		/* Before C99, a flexible array was written with one element. */
		if (type->kind == TYPE_ARRAY)
			return type->size <= type__target(type)->size &&
			       (!type->size || type->language <= LANGUAGE_CXX);
		if (!type__has_members(type) || !type__complete(type)->nr_members)
			break;
		type = type->members[type->nr_members - 1].type;
	}
	return false;
}
