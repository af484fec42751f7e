// SPDX-License-Identifier: GPL-2.0
/*
 * Most Go services are released stripped, but the runtime needs its own table of functions,
 * the pclntab. This reads it in the form that it has had since Go 1.18: see runtime/symtab.go.
 */
#include <string.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/unaligned.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/names/debug_file.h"
#include "memloc/names/go_functions.h"

#define PCLNTAB_MAGIC	0xfffffff0	/* or 1 more, since Go 1.20 */

/* The tables are given by their offsets from this header. */
struct pclntab {
	u32	magic;
	u8	unused[3], pointer_size;
	u64	nr_functions, nr_files, text;
	u64	names, units, files, lines, functions;
};

/* One more follows the last function's. A description has the offset of the name in its 2nd u32. */
struct go_function {
	u32	start, description;
};

static void add_functions(struct dso *dso, const u8 *table, u64 size, const GElf_Shdr *text)
{
	const struct go_function *all;
	struct pclntab header;

	memcpy(&header, table, sizeof(header));
	if ((header.magic & ~1) != PCLNTAB_MAGIC || header.pointer_size != sizeof(u64) ||
	    header.names > size || header.functions > size || header.functions % sizeof(u32) ||
	    header.nr_functions >= (size - header.functions) / sizeof(*all))
		return;
	all = (const void *)table + header.functions;
	/* Where the header does not say where Go's code starts, all code must be Go's. */
	if (!header.text && text->sh_size - all[header.nr_functions].start > SZ_4K)
		return;

	for (const struct go_function *each = all; each < all + header.nr_functions; each++) {
		u64 at = header.functions + each->description + sizeof(u32), name;
		u64 offset = each->start + (header.text ? header.text - text->sh_addr : 0);
		struct symbol *symbol;

		if (at + sizeof(u32) > size)
			continue;
		name = header.names + get_unaligned_le32(table + at);
		if (name >= size || !memchr(table + name, '\0', min_t(u64, size - name, SZ_4K)) ||
		    each[1].start <= each->start || dso__find_symbol(dso, text->sh_offset + offset))
			continue;
		symbol = symbol__new(text->sh_offset + offset, each[1].start - each->start,
				     STB_GLOBAL, STT_FUNC, (const char *)table + name);
		if (symbol)
			dso__insert_symbol(dso, symbol);
	}
	/* perf takes a file with no symbol table for a missing one. */
	dso__set_symtab_type(dso, DSO_BINARY_TYPE__SYSTEM_PATH_DSO);
}

void go_functions__load(struct map *map)
{
	struct dso *dso = map__dso(map);
	struct debug_file *file;
	GElf_Shdr text, section;
	Elf_Data *table;
	GElf_Ehdr elf;

	map__load(map);
	file = debug_file__of(dso);
	if (!file || file->has_go_functions || !gelf_getehdr(file->elf, &elf) ||
	    elf_section_by_name(file->elf, &elf, &section, ".symtab", NULL) ||
	    !elf_section_by_name(file->elf, &elf, &text, ".text", NULL))
		return;
	file->has_go_functions = true;
	table = elf_rawdata(elf_section_by_name(file->elf, &elf, &section, ".gopclntab", NULL) ?:
			    elf_section_by_name(file->elf, &elf, &section, ".data.rel.ro.gopclntab",
						NULL), NULL);
	if (table && table->d_buf && table->d_size > sizeof(struct pclntab))
		add_functions(dso, table->d_buf, table->d_size, &text);
}
