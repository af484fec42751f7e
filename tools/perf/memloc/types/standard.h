/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STANDARD_H
#define __PERF_MEMLOC_STANDARD_H

#include "memloc/types/type.h"

/* Whether a struct of this name belongs to the language's own library. */
bool standard__owns(const char *name, enum language language);

/* C programmers know "struct _object", or an anonymous struct, by the name of its typedef. */
void standard__name_by_typedef(struct type *type, const char *name);

/* Gives raw storage for a T, such as that in a tree's node, a member of type T. */
void standard__open_storage(struct type *type);

/* For the name of a node's type, that of its container, to be freed. Otherwise NULL. */
char *standard__container_name(const char *node);

/* Whether @type is a node that adds a value to the links in @base. */
bool standard__is_node(struct type *type, struct type *base);

/*
 * A container links its nodes through pointers to their common base class.
 * Returns what such a @pointer inside @container really is, or NULL.
 */
struct type *standard__node_pointer(struct type *container, struct type *pointer);

/* The type of the elements, if @map is the struct of a map in Go; or NULL. */
struct type *standard__map_element(struct type *map);

#endif /* __PERF_MEMLOC_STANDARD_H */
