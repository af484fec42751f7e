/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CODE_INDEX_H
#define __PERF_MEMLOC_CODE_INDEX_H

#include <stdbool.h>
#include <elfutils/libdw.h>

struct code_index;

/* What a search met on its way. Each search only adds to it. */
struct code_index_faults {
	bool		damaged;	/* DWARF that libdw could not read */
	const char	*missing_dwo;	/* the name of a split unit that was not found */
};

struct code_index *code_index__new(Dwarf *dwarf);
void code_index__delete(struct code_index *index);

bool code_index__unit(struct code_index *index, Dwarf_Addr address, Dwarf_Die *unit);
bool code_index__function(struct code_index *index, Dwarf_Addr address, Dwarf_Die *function);
const struct code_index_faults *code_index__faults(const struct code_index *index);

/* Finds the call that was inlined right into @scope, and whose code is at @address. */
bool code_index__inlined(struct code_index *index, Dwarf_Die *scope, Dwarf_Addr address,
			 Dwarf_Die *call);

#endif /* __PERF_MEMLOC_CODE_INDEX_H */
