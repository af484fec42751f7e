// SPDX-License-Identifier: GPL-2.0
/*
 * Reads an instruction's source lines from DWARF. The line table has only the innermost
 * one. Each of the others is where the next function inward was inlined.
 */
#include "util/map.h"
#include "memloc/names/code_index.h"
#include "memloc/names/debug_file.h"
#include "memloc/names/die.h"
#include "memloc/names/lines.h"

static unsigned int die_number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attr), &number) ? 0 : number;
}

static void read_names(Dwarf_Die *function, struct dwarf_line *line)
{
	line->first_line = die_number(function, DW_AT_decl_line);
	line->first_column = die_number(function, DW_AT_decl_column);
	line->name = die__string(function, DW_AT_name);
	line->linkage_name = die__string(function, DW_AT_linkage_name) ?:
			     die__string(function, DW_AT_MIPS_linkage_name);
}

static void read_call_site(Dwarf_Die *call, struct dwarf_line *caller)
{
	caller->file = die__file(call, DW_AT_call_file);
	caller->line = die_number(call, DW_AT_call_line);
	caller->column = die_number(call, DW_AT_call_column);
}

size_t lines__find(struct instruction code, struct dwarf_line *lines, size_t room)
{
	struct debug_file *file = debug_file__of(map__dso(code.map));
	struct dwarf_line *line = lines;
	Dwarf_Die unit, function;
	Dwarf_Line *row;
	u64 address;
	int number;

	if (!file || !file->dwarf || !debug_file__address(file, code.map, code.addr, &address) ||
	    !debug_file__unit(file, address, &unit))
		return 0;

	*line = (struct dwarf_line){ .folder = die__string(&unit, DW_AT_comp_dir) };
	if (debug_file__function(file, address, &function)) {
		read_names(&function, line);
		while (code_index__inlined(file->index, &function, address, &function)) {
			read_call_site(&function, line);
			/* The line table is not about this function, so it is not read. */
			if (line + 1 == lines + room)
				return room;
			*++line = (struct dwarf_line){ .folder = lines->folder };
			read_names(&function, line);
		}
	}

	row = dwarf_getsrc_die(&unit, address);
	if (row && !dwarf_lineno(row, &number)) {
		line->file = dwarf_linesrc(row, NULL, NULL);
		line->line = number;
		line->column = dwarf_linecol(row, &number) ? 0 : number;
	}
	return line + 1 - lines;
}

const char *lines__problem(struct dso *dso)
{
	struct debug_file *file = debug_file__of(dso);

	return file ? debug_file__problem(file) : NULL;
}

struct timespec lines__built(struct dso *dso)
{
	struct debug_file *file = debug_file__of(dso);

	return file ? file->written : (struct timespec){};
}
