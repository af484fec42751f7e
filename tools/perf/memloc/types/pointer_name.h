/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_POINTER_NAME_H
#define __PERF_MEMLOC_POINTER_NAME_H

#include "memloc/types/member_path.h"

/* How well a name tells which data is meant. */
enum name_rank {
	RANK_INTERNAL,	/* a container's own member */
	RANK_POINTER,	/* a local pointer, which may be just a cursor */
	RANK_CONTAINER,
	RANK_MEMBER,	/* also a global variable */
};

/**
 * struct pointer_name - The variable or member by which the code has reached some memory.
 * @name: Its name.
 * @type: The type that it is declared with.
 * @holder: For a member, the name of the variable that holds it, or NULL.
 * @owner: For a member, its struct. Otherwise NULL.
 * @rank: An enum name_rank.
 * @depth: For a variable, how many scopes of its function lie around it.
 * @is_element: The pointer is not that variable or member, but one of an array there.
 */
struct pointer_name {
	const char	*name;
	struct type	*type;
	const char	*holder;
	struct type	*owner;
	u8		rank, depth;
	bool		is_element;
};

/* Either may be NULL. Of two that are as good, it is @a. */
static inline const struct pointer_name *pointer_name__better(const struct pointer_name *a,
							      const struct pointer_name *b)
{
	return b && (!a || b->rank > a->rank || (b->rank == a->rank && b->depth < a->depth)) ? b :
											       a;
}

/* NULL for a name that would tell a user nothing. A global variable has a @depth of -1. */
const struct pointer_name *pointer_name__new(const char *name, struct type *type, int depth);
/* The name of the pointer that is loaded from @pos, along @path. */
const struct pointer_name *pointer_name__follow(const struct typed_offset *pos,
						const struct member_path *path);

/* As "accounts", "SD.index_grid" or "graph.rows[]". */
const char *pointer_name__text(const struct pointer_name *name);
/* The container that it is or refers to, or NULL. */
struct type *pointer_name__container(const struct pointer_name *name);

#endif /* __PERF_MEMLOC_POINTER_NAME_H */
