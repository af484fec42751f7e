/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DWARF_TYPES_H
#define __PERF_MEMLOC_DWARF_TYPES_H

#include "util/hashmap.h"
#include "memloc/types/catalog.h"
#include "memloc/types/member_path.h"

/* The types that have been read from one binary. */
struct dwarf_types {
	struct type_table	*table;
	struct debug_file	*file;
	struct catalog		*catalog;
	struct hashmap		by_die;
	enum language		language;	/* for dwz's shared units, which name none */
};

bool dwarf_types__init(struct dwarf_types *types, struct debug_file *file,
		       struct type_table *table);
void dwarf_types__exit(struct dwarf_types *types);

/* The type of a variable or member, or the result of a function. */
struct type *dwarf_types__of(struct dwarf_types *types, Dwarf_Die *die);
enum language dwarf_types__language(struct dwarf_types *types, Dwarf_Die *die);

/* Where in a global variable @address lies. The type is &type_void if there is none. */
struct typed_offset dwarf_types__global(struct dwarf_types *types, u64 address, bool search);

#endif /* __PERF_MEMLOC_DWARF_TYPES_H */
