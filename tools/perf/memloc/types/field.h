/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FIELD_H
#define __PERF_MEMLOC_FIELD_H

#include "memloc/types/type.h"

struct member_path;

/* Why a sample has no type. */
enum untyped {
	UNTYPED_NOT,
	UNTYPED_NO_ACCESS,
	UNTYPED_PAGE_FAULT,
	UNTYPED_NO_BINARY,
	UNTYPED_NO_DEBUG_INFO,
	UNTYPED_NO_DECODER,
	UNTYPED_FOLDED,
	UNTYPED_STACK,
	UNTYPED_POINTER,
	UNTYPED_BYTES,
	UNTYPED_DOUBTFUL,
	UNTYPED_RUNTIME,
	UNTYPED_ALLOCATING,
	UNTYPED_UNCONFIRMED,
	UNTYPED_MAX,
};

/**
 * struct field - What an access reached, in the programmer's words.
 * @next: The field that was made before this one.
 * @type: The outermost of the user's structs around it; failing that a library's struct, or
 *	the scalar itself. It is a canonical type, or NULL if unknown.
 * @untyped: Why @type is NULL.
 * @path: The member, as in "head.next" or "slots[].key". It is NULL for a scalar, also
 *	for one that a library wraps in a struct.
 * @offset: Where that lies in @type. In an array, it is the first element's.
 * @size: The size of the member.
 * @reach: The end of the widest access that was seen, which can cover later members too.
 * @alongside: The samples on other members of @type whose code accesses this one too.
 * @via: For a scalar, the member that held the pointer to it, if that is known.
 * @nr_holders: The number of @holders.
 * @holders: @type, and each struct within it that the member lies in.
 * @holders.type: The struct's canonical type.
 * @holders.offset: What @offset would be in that struct.
 *
 * There is one for each member, so their addresses can be compared. They live
 * as long as the types.
 */
struct field {
	struct field		*next;
	struct type		*type;
	enum untyped		untyped;
	const char		*path;
	s64			offset, size, reach;
	u64			alongside;
	const struct field	*via;
	int			nr_holders;
	struct field_holder {
		struct type	*type;
		s64		offset;
	} *holders;
};

/* The field that an access of @size bytes along @path reaches. These never return NULL. */
struct field *field__at(const struct member_path *path, u32 size, const struct field *via);
/* The same member of a template whose arguments are not known. It has no holders. */
struct field *field__of_any_instance(const struct field *field);
struct field *field__untyped(enum untyped reason);

/* Its name, which loses namespaces and template arguments if it is long. */
const char *type__label(struct type *type);
/* For a narrow column. The field must have a type. */
const char *type__brief(struct type *type);
const char *field__brief(const struct field *field);
/* "Order.price", "double at Shop.prices" or "long"; NULL if the type is unknown. */
const char *field__name(const struct field *field);
/* A word for JSON, and a phrase for people. */
const char *untyped__key(enum untyped reason);
const char *untyped__phrase(enum untyped reason);

/* Whether @member is named in the path. That tells apart members that share their bytes. */
bool field__passes_through(const struct field *field, const struct type_member *member);
/* Whether a user who types @name means @type. Namespaces and template arguments are optional. */
bool type__is_called(struct type *type, const char *name);
/* Whether the field's type, or a struct within it around the member, is called @name. */
bool field__lies_in(const struct field *field, const char *name);

#endif /* __PERF_MEMLOC_FIELD_H */
