/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TYPE_H
#define __PERF_MEMLOC_TYPE_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>
#include "util/hashmap.h"

/* Sizes and offsets stay below this, so that sums of a few cannot overflow. */
#define TYPE_MAX_SIZE	0x10000000000LL
/* Types nest no deeper than this, unless damage has made one contain itself. */
#define TYPE_MAX_DEPTH	32

enum type_kind {
	TYPE_OPAQUE,	/* void, or a struct that is only declared */
	TYPE_INTEGER,
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_FUNCTION,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,	/* also a Rust enum, whose members are its tag and variants */
};

enum language {
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_FORTRAN,
	LANGUAGE_RUST,
	LANGUAGE_GO,
	LANGUAGE_MANAGED,	/* its runtime lays out the classes, and has declared them */
};

/**
 * struct type_table - The types and fields of one recording.
 * @allocations: The memory that they lie in.
 * @canonical: The first copy of each type, by its fingerprint.
 * @fields: The fields, by a hash of their type, path and via.
 * @last_field: The list of the fields, the latest first.
 */
struct type_table {
	struct allocation	*allocations;
	struct hashmap		canonical, fields;
	struct field		*last_field;
};

/**
 * struct type_member - A data member or a base class.
 * @name: It is NULL for a base class and for an anonymous struct or union.
 * @type: What it holds.
 * @offset: Its first byte, counted from the start of the struct.
 * @size: The bytes that it occupies or, as a bit field, touches.
 * @first_bit: Where in its first byte a bit field starts.
 * @bits: The width of a bit field, and 0 for other members.
 * @align: The alignment that the source asks for, or 0.
 * @is_base: It is a base class.
 * @is_virtual: It is a virtual one. It lies at @offset only if nothing is derived further.
 * @is_hidden: The compiler made it: a vtable pointer, or the tag of a Rust enum.
 */
struct type_member {
	const char	*name;
	struct type	*type;
	s64		offset, size;
	u8		first_bit, bits;
	u32		align;
	bool		is_base, is_virtual, is_hidden;
};

/**
 * struct type - A data type, without typedefs and qualifiers.
 * @table: What it belongs to. Only type_void has none.
 * @kind: Says which of the other fields have a meaning.
 * @language: The language of the unit that describes it.
 * @name: With its namespaces. It is NULL for pointers, arrays and anonymous types.
 * @alias: The typedef by which programmers know it, if that is better than @name.
 * @size: In bytes. It is 0 if unknown, as for a flexible array.
 * @base_size: For a class with virtual bases, its size without them. Otherwise 0.
 * @align: The alignment that the source asks for, or 0.
 * @line: The line that defines an anonymous type, to tell it from its lookalikes.
 * @target: What a pointer points to, an array holds or a function returns.
 * @members: Those of a struct or union, by offset.
 * @nr_members: Their number.
 * @related: Template arguments first, then nested typedefs. They say what a container holds.
 * @nr_related: Their number.
 * @complete: Reads @target, @members and @related, or finds the definition of a declared
 *	struct. Use type__complete(). Most types are never looked into.
 * @canonical: Each unit has its own copy of a type. Use type__canonical().
 * @pointer: The result of type__pointer_to().
 * @is_library: The language's own library defines it, so its members mean little to users.
 */
struct type {
	struct type_table	*table;
	enum type_kind		kind;
	enum language		language;
	const char		*name, *alias;
	s64			size, base_size;
	u32			align, line;
	struct type		*target;
	struct type_member	*members;
	u32			nr_members;
	struct type		**related;
	u32			nr_related;
	void			(*complete)(struct type *type);
	struct type		*canonical;
	struct type		*pointer;
	bool			is_library;
};

/* Stands for void, and for whatever could not be read. No function here returns NULL. */
extern struct type type_void;

static inline struct type *type__complete(struct type *type)
{
	void (*complete)(struct type *type) = type->complete;

	if (complete) {
		type->complete = NULL;
		complete(type);
	}
	return type;
}

static inline struct type *type__target(struct type *type)
{
	return type__complete(type)->target ?: &type_void;
}

static inline bool type__has_members(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static inline bool type__is_scalar(const struct type *type)
{
	return type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT ||
	       type->kind == TYPE_POINTER;
}

/* What its language writes before the name of a member. */
static inline const char *type__separator(const struct type *type)
{
	return type->language == LANGUAGE_FORTRAN ? "%" : ".";
}

#define type__for_each_member(type, member)					\
	for (const struct type_member *member = type__complete(type)->members;	\
	     member < (type)->members + (type)->nr_members; member++)

/* The first copy that was seen of this type, in any unit or binary of its table. */
struct type *type__canonical(struct type *type);

static inline bool type__same(struct type *a, struct type *b)
{
	return a == b || type__canonical(a) == type__canonical(b);
}

/* Whether they are two of the user's structs, for which the same code may do. */
static inline bool type__is_lookalike(struct type *a, struct type *b)
{
	return a->kind == TYPE_STRUCT && b->kind == TYPE_STRUCT && !a->is_library &&
	       !b->is_library && a->size && a->size == b->size && !type__same(a, b);
}

struct type *type__pointer_to(struct type *type);
/* As its language writes it. */
const char *type__name(struct type *type);
u32 type__alignment(struct type *type);
/* Whether it holds no data, as most allocators and comparators do not. */
bool type__is_empty(struct type *type);
/* Whether it ends in an array that goes on beyond its size. */
bool type__is_open_ended(struct type *type);

void type_table__init(struct type_table *table);
void type_table__exit(struct type_table *table);
/* Zeroed memory that lives as long as @table; NULL if memory runs out. */
void *type_table__alloc(struct type_table *table, size_t size);

#endif /* __PERF_MEMLOC_TYPE_H */
