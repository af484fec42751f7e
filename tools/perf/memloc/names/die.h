/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DIE_H
#define __PERF_MEMLOC_DIE_H

/* Shorthands for libdw, whose calls each take a DIE or an attribute to fill in. */
#include <dwarf.h>
#include <stdbool.h>
#include <stddef.h>
#include <elfutils/libdw.h>

/* @child is a Dwarf_Die. Damage ends the loop as the last child does. */
#define die__for_each_child(parent, child)			\
	for (int __end = dwarf_child(parent, &(child)); !__end;	\
	     __end = dwarf_siblingof(&(child), &(child)))

/* Finds the DIE that the attribute @name of @die itself refers to. */
static inline bool die__follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *found)
{
	Dwarf_Attribute attr;

	return dwarf_formref_die(dwarf_attr(die, name, &attr), found);
}

/* The DW_LANG_* of its unit, or -1. */
static inline int die__language(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

/* The rest also look in the DIE's declaration or abstract origin, and else return NULL. */
static inline const char *die__string(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attr));
}

static inline const char *die__symbol_name(Dwarf_Die *die)
{
	return die__string(die, DW_AT_linkage_name) ?: dwarf_diename(die);
}

/* For DW_AT_decl_file and DW_AT_call_file. dwarf_decl_file() aborts on split DWARF. */
static inline const char *die__file(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attr), &number) ||
	    !dwarf_cu_die(attr.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, number, NULL, NULL);
}

#endif /* __PERF_MEMLOC_DIE_H */
