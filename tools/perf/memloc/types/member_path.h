/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MEMBER_PATH_H
#define __PERF_MEMLOC_MEMBER_PATH_H

#include "memloc/types/type.h"

struct pointer_name;

/**
 * struct typed_offset - A position in an object, as far as the code tells it.
 * @type: The type of the object.
 * @offset: Bytes from the start of the object. It may lie outside.
 * @stride: An unknown multiple of this is added, as by an index. It is 0 if nothing is.
 * @name: What the program calls the object, or the pointer to it; or NULL.
 * @is_single: The object is known not to be one of an array.
 * @is_either: The multiple of @stride is 0 or 1, as when a comparison picks a child.
 */
struct typed_offset {
	struct type	*type;
	s64		offset, stride;
	bool		is_single, is_either;
	const struct pointer_name *name;
};

/**
 * struct member_path - The way from an object down to the scalar that is accessed.
 * @steps: The object first, and what it holds after it.
 * @steps.type: What has been reached.
 * @steps.offset: Where in that the access lies.
 * @steps.member: The member that the next step enters; NULL in an array, and at the end.
 * @nr: The number of steps.
 * @certain: The number of steps up to and with the first union in which several members fit.
 *	The rest follow one of them, a pointer if there is one.
 * @rival: The last member may be this one instead, or else this is NULL.
 * @bits: The bits that the instruction tests or changes, or 0 if it takes all.
 * @is_mixed: The members of that union hold pointers to different types.
 * @is_nil_check: Go reads the first byte of an object only to fault if there is none.
 */
struct member_path {
	struct path_step {
		struct type			*type;
		s64				offset;
		const struct type_member	*member;
	} steps[TYPE_MAX_DEPTH];
	int				nr, certain;
	const struct type_member	*rival;
	u64				bits;
	bool				is_mixed, is_nil_check;
};

/* Fails unless an access of @size bytes at @pos fits the type. Any size fits 0. */
bool path__find(struct member_path *path, const struct typed_offset *pos, u32 size);

/* The type of the pointer that the path ends at the start of, or NULL. */
struct type *path__pointer(const struct member_path *path);

/* Whether both can describe one address, with the object of @inner inside that of @outer. */
bool typed_offset__contains(const struct typed_offset *outer, const struct typed_offset *inner);

/* The largest part of its object that @a has in common with @b. */
bool typed_offset__common(const struct typed_offset *a, const struct typed_offset *b,
			  struct typed_offset *common);

#endif /* __PERF_MEMLOC_MEMBER_PATH_H */
