/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DECLARED_H
#define __PERF_MEMLOC_DECLARED_H

#include "memloc/types/field.h"

struct fact;
struct space;

/**
 * struct declared_types - The classes that runtimes have declared, and what their code accesses.
 * @table: The types and fields.
 * @classes: The type that each id stands for now, in each space.
 * @accesses: The field that each instruction accesses now, in each space.
 * @obstacle: Sentences on why a runtime's classes are unknown, or NULL.
 */
struct declared_types {
	struct type_table	table;
	struct hashmap		classes, accesses;
	const char		*obstacle;
};

void declared_types__init(struct declared_types *declared);
void declared_types__exit(struct declared_types *declared);

/* Takes the facts of class_fact.h, whose process has @space or NULL. */
int declared_types__apply(struct declared_types *declared, const struct fact *fact,
			  const struct space *space);
/* What the instruction at @ip accesses, or NULL if nothing has been said of it. */
const struct field *declared_types__field(const struct declared_types *declared,
					  const struct space *space, u64 ip);

#endif /* __PERF_MEMLOC_DECLARED_H */
