/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BINARY_TYPES_H
#define __PERF_MEMLOC_BINARY_TYPES_H

#include "memloc/types/dwarf_types.h"
#include "memloc/types/flow.h"

/* What the instructions of one binary access. Each function is worked out when first asked for. */
struct binary_types {
	struct dwarf_types	types;
	struct hashmap		functions;	/* their typed accesses, by DIE */
	struct hashmap		call_states;	/* of those that were asked as callers */
	struct call_index	*calls;		/* once a function's callers were wanted */
	bool			has_calls;
	bool			has_rust;	/* among those functions */
};

struct binary_types *binary_types__new(struct debug_file *file, struct type_table *table);
void binary_types__delete(struct binary_types *binary);

/* As typed_accesses__find(), in the function that holds @address. */
struct typed_access binary_types__access(struct binary_types *binary, u64 address, bool is_after,
					 bool is_store);

/* As typed_accesses__call(). */
const struct typed_access *binary_types__call(struct binary_types *binary, u64 address);
/* What T is in the function that is inlined @depth deep at @address. */
struct type *binary_types__template_argument(struct binary_types *binary, u64 address,
					     size_t depth);
/* As typed_accesses__credit_neighbours(), in all functions. */
void binary_types__credit_neighbours(const struct binary_types *binary);

#endif /* __PERF_MEMLOC_BINARY_TYPES_H */
