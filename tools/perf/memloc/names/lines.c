// SPDX-License-Identifier: GPL-2.0
/*
 * Reads an instruction's source lines from DWARF. The line table has only the innermost
 * one. Each of the others is where the next function inward was inlined.
 */
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/names/binary.h"
#include "memloc/names/code_index.h"
#include "memloc/names/debug_file.h"
#include "memloc/names/die.h"
#include "memloc/names/lines.h"
#include "memloc/runtime/script.h"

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

static bool read_line(Dwarf_Die *unit, u64 address, struct dwarf_line *line)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int number;

	if (!row || dwarf_lineno(row, &number))
		return false;
	line->file = dwarf_linesrc(row, NULL, NULL);
	line->line = number;
	line->column = dwarf_linecol(row, &number) ? 0 : number;
	return true;
}

/* Such a file has one unit, with nothing but a line table. */
static bool read_jitted_line(Dwarf *dwarf, struct instruction code, u64 address,
			     struct dwarf_line *line)
{
	const struct symbol *symbol = map__find_symbol(code.map, code.addr);
	struct script_function function;
	Dwarf_Die unit;
	Dwarf_CU *cu;

	/* V8 adds the size of an ELF header to each address, though perf does so too. */
	if (symbol && v8__parse_symbol(symbol->name, &function))
		address += sizeof(Elf64_Ehdr);
	*line = (struct dwarf_line){};
	return !dwarf_get_units(dwarf, NULL, &cu, NULL, NULL, &unit, NULL) &&
	       read_line(&unit, address, line);
}

size_t lines__find(struct instruction code, struct dwarf_line *lines, size_t room)
{
	struct debug_file *file = debug_file__of(map__dso(code.map));
	struct dwarf_line *line = lines;
	Dwarf_Die unit, function;
	u64 address;

	if (!file || !file->dwarf || !debug_file__address(file, code.map, code.addr, &address))
		return 0;
	if (binary__is_jitted(file->dso))
		return read_jitted_line(file->dwarf, code, address, line);
	if (!debug_file__unit(file, address, &unit))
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

	read_line(&unit, address, line);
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
