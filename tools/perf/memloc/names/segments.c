// SPDX-License-Identifier: GPL-2.0
/* perf keeps all symbols by file offset, so these binaries need a table of their own. */
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/string.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/compat.h"
#include "memloc/names/binary.h"
#include "memloc/names/segments.h"

static struct segments *segments__read(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool first = true, has_code = false, overlaps = false;
	struct segments segments = {};
	u64 end_of_zeroes = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (first)
			segments.base = segment.p_vaddr - segment.p_offset;
		if ((segment.p_flags & PF_X) && !has_code)
			segments.code_shift = segment.p_vaddr - segment.p_offset - segments.base;
		first = false;
		has_code |= segment.p_flags & PF_X;
		overlaps |= segment.p_offset < end_of_zeroes;
		if (segment.p_memsz > segment.p_filesz)
			end_of_zeroes = segment.p_offset + segment.p_memsz;
	}
	elf_end(elf);
	return overlaps ? memdup(&segments, sizeof(segments)) : NULL;
}

struct segments *segments__if_overlapping(struct map *map, struct machine *machine)
{
	struct dso *dso = map__dso(map);
	struct binary_names *names = binary__names(dso);
	int fd;

	if (!names || names->segments_read)
		return names ? names->segments : NULL;
	names->segments_read = true;
	if (dso__data_get_fd(dso, machine, &fd)) {
		names->segments = segments__read(fd);
		dso__data_put_fd(dso);
	}
	return names->segments;
}

static void segments__add_variables(struct segments *segments, Elf *elf, Elf_Scn *section,
				    size_t names)
{
	Elf_Data *table = elf_getdata(section, NULL);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(table, i, &entry); i++) {
		const char *name = elf_strptr(elf, names, entry.st_name);
		struct symbol *variable;
		char *demangled;

		if (!name || GELF_ST_TYPE(entry.st_info) != STT_OBJECT || !entry.st_size ||
		    entry.st_shndx == SHN_UNDEF)
			continue;
		demangled = dso__demangle_sym(segments->variables, 0, name);
		variable = symbol__new(entry.st_value - segments->base, entry.st_size,
				       GELF_ST_BIND(entry.st_info), STT_OBJECT, demangled ?: name);
		if (variable)
			dso__insert_symbol(segments->variables, variable);
		free(demangled);
	}
}

/* @path is the file in which perf has found the symbols of the build that ran. */
static void segments__read_variables(struct segments *segments, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			segments__add_variables(segments, elf, section, header.sh_link);
	}
	symbols__fixup_duplicate(dso__symbols(segments->variables));
	elf_end(elf);
	if (fd >= 0)
		close(fd);
}

struct symbol *segments__variable(struct segments *segments, struct map *map, u64 position)
{
	struct dso *dso = map__dso(map);

	if (!segments->variables) {
		segments->variables = dso__new(dso__name(dso));
		if (!segments->variables)
			return NULL;
		if (!map__load(map) && dso__has_symbols(dso))
			segments__read_variables(segments,
						 dso__symsrc_filename(dso) ?: dso__long_name(dso));
	}
	return dso__find_symbol_nocache(segments->variables, position);
}
