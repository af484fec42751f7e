// SPDX-License-Identifier: GPL-2.0
/* From any ELF file, with its code and DWARF, to the field of each instruction. */
#include "memloc/types/binary_types.h"
#include "fuzz.h"

#define MAX_CODE	4096

static void check(const struct field *field)
{
	must(!field->type == !!field->untyped && field->untyped < UNTYPED_MAX);
	must(!field->type == !field__name(field));
	for (int i = 0; i < field->nr_holders; i++) {
		type__for_each_member(field->holders[i].type, member)
			must(type__name(member->type) && type__alignment(member->type));
	}
}

static void follow_section(struct binary_types *binary, const GElf_Shdr *section)
{
	for (u64 i = 0; i < section->sh_size && i < MAX_CODE; i++) {
		struct typed_access access = binary_types__access(binary, section->sh_addr + i,
								  false, false);

		if (access.samples)
			++*access.samples;
		check(access.field);
	}
}

int fuzz__types(const u8 *data, size_t size)
{
	struct binary_types *binary = NULL;
	Elf_Scn *section = NULL;
	struct type_table table;
	struct debug_file *file;
	GElf_Shdr header;

	/* No input may lead to a download. */
	unsetenv("DEBUGINFOD_URLS");
	file = debug_file__open(fuzz__file(data, size));
	must(file);
	type_table__init(&table);
	if (file->dwarf)
		binary = binary_types__new(file, &table);

	while (binary && (section = elf_nextscn(file->elf, section))) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			follow_section(binary, &header);
	}
	if (binary)
		binary_types__credit_neighbours(binary);
	binary_types__delete(binary);
	type_table__exit(&table);
	debug_file__delete(file);
	return 0;
}
