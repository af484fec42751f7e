/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CATALOG_H
#define __PERF_MEMLOC_CATALOG_H

#include "memloc/names/debug_file.h"

/*
 * What DWARF offers no way to look up: the namespaces around a type, the
 * definition of a declared struct, and the variable at an address. A unit is
 * read when it is first asked about.
 */
struct catalog;
struct type_table;

struct catalog *catalog__new(struct debug_file *file, struct type_table *table);
void catalog__delete(struct catalog *catalog);

/* Makes the variables and types of the unit that holds @die known. */
void catalog__read_unit(struct catalog *catalog, Dwarf_Die *die);

/* "namespace::class::name", or NULL. */
const char *catalog__full_name(struct catalog *catalog, Dwarf_Die *die);

/* Finds the struct with this full name. It reads further units until one has it. */
bool catalog__definition(struct catalog *catalog, const char *name, Dwarf_Die *found);

/*
 * Finds the variable that holds @address, and where it starts. With @search it
 * reads further units until one has it.
 */
bool catalog__variable(struct catalog *catalog, u64 address, bool search, Dwarf_Die *found,
		       u64 *start);

#endif /* __PERF_MEMLOC_CATALOG_H */
