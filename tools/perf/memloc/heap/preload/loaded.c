// SPDX-License-Identifier: GPL-2.0
/*
 * Finds files and symbols in the running program. dlsym() would not do: it may
 * call malloc(), it changes what dlerror() returns, and it does not see a C++
 * library that was loaded with RTLD_LOCAL.
 */
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include "memloc/heap/preload/loaded.h"

#define VERSION_HIDDEN	0x8000

/* Another libc does not have it. */
#pragma weak _r_debug

/* glibc's struct dl_find_object, which the headers before 2.35 lack. */
struct found_object {
	u64		flags;
	struct bounds	extent;
	struct link_map	*link_map;
	const u8	*unwind_table;
	u64		reserved[7];
};

int find_object(u64 addr, struct found_object *found) asm("_dl_find_object") __weak;

struct file_search {
	u64			addr;
	struct loaded_file	*file;
};

struct symbol_search {
	const char	*name;
	bool		wants_later, is_later;
	void		*found;
};

struct symbol_table {
	const Elf64_Sym	*symbols;
	const char	*names;
	const u16	*versions;
	const u32	*gnu_hash, *sysv_hash;
};

static struct loaded_file describe_file(const struct dl_phdr_info *info)
{
	struct loaded_file file = { .path = info->dlpi_name ?: "" };

	/* Loadable segments are in the order of their addresses. */
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		u64 start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_GNU_EH_FRAME)
			file.unwind_table = (const u8 *)start;
		if (segment->p_type != PT_LOAD)
			continue;
		if (!file.extent.end)
			file.extent.start = start;
		file.extent.end = start + segment->p_memsz;
	}
	return file;
}

static int match_file(struct dl_phdr_info *info, size_t size __maybe_unused, void *arg)
{
	struct file_search *search = arg;

	*search->file = describe_file(info);
	return bounds__has(&search->file->extent, search->addr);
}

static void symbol_table__read(struct symbol_table *table, const Elf64_Dyn *entry, u64 bias)
{
	for (; entry->d_tag != DT_NULL; entry++) {
		/* The loader has added the bias, unless the section is read-only. */
		u64 value = entry->d_un.d_ptr;
		const void *at = (const void *)(value < bias ? value + bias : value);

		if (entry->d_tag == DT_SYMTAB)
			table->symbols = at;
		else if (entry->d_tag == DT_STRTAB)
			table->names = at;
		else if (entry->d_tag == DT_VERSYM)
			table->versions = at;
		else if (entry->d_tag == DT_GNU_HASH)
			table->gnu_hash = at;
		else if (entry->d_tag == DT_HASH)
			table->sysv_hash = at;
	}
}

static bool symbol_table__names(const struct symbol_table *table, u32 index, const char *name)
{
	const char *rest = after_prefix(table->names + table->symbols[index].st_name, name);

	return rest && !*rest;
}

static bool symbol_table__defines(const struct symbol_table *table, u32 index, const char *name)
{
	return symbol_table__names(table, index, name) &&
	       table->symbols[index].st_shndx != SHN_UNDEF &&
	       !(table->versions && (table->versions[index] & VERSION_HIDDEN));
}

/* Returns the symbol's index, or 0. */
static u32 symbol_table__find(const struct symbol_table *table, const char *name)
{
	const u32 *header = table->gnu_hash, *buckets, *hashes;
	u32 hash = 5381;

	if (!header) {
		for (u32 i = 1; table->sysv_hash && i < table->sysv_hash[1]; i++) {
			if (symbol_table__defines(table, i, name))
				return i;
		}
		return 0;
	}

	/* The header has the number of buckets, the first hashed symbol, and a filter's size. */
	if (!header[0])
		return 0;
	buckets = header + 4 + 2 * header[2];
	hashes = buckets + header[0];
	for (const char *c = name; *c; c++)
		hash = hash * 33 + *c;
	for (u32 i = buckets[hash % header[0]]; i; i++) {
		if (symbol_table__defines(table, i, name))
			return i;
		if (hashes[i - header[1]] & 1)
			break;
	}
	return 0;
}

/*
 * A sanitizer puts its own dl_iterate_phdr() in front of glibc's, and allocates before
 * that one works. glibc is among the first files, which stay, so the list needs no lock.
 */
static int each_file(int visit(struct dl_phdr_info *info, size_t size, void *arg), void *arg)
{
	static typeof(dl_iterate_phdr) *iterate;

	for (const struct link_map *file = &_r_debug ? _r_debug.r_map : NULL; file && !iterate;
	     file = file->l_next) {
		struct symbol_table table = {};
		u32 index;

		if (file->l_ld)
			symbol_table__read(&table, file->l_ld, file->l_addr);
		index = symbol_table__find(&table, "dl_iterate_phdr");
		if (index && symbol_table__find(&table, "gnu_get_libc_version"))
			iterate = (void *)(file->l_addr + table.symbols[index].st_value);
	}
	return (iterate ?: dl_iterate_phdr)(visit, arg);
}

bool loaded__search(u64 addr, struct loaded_file *file)
{
	return each_file(match_file, &(struct file_search){ addr, file });
}

bool loaded__find(u64 addr, struct loaded_file *file)
{
	struct found_object found;

	/* dl_iterate_phdr() takes the loader's lock, so it is the second choice. */
	if (!find_object)
		return loaded__search(addr, file);
	if (find_object(addr, &found))
		return false;
	*file = (struct loaded_file){ found.extent, found.unwind_table, found.link_map->l_name };
	return true;
}

static struct symbol_table symbols_of(const struct dl_phdr_info *info)
{
	struct symbol_table table = {};

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_DYNAMIC)
			symbol_table__read(&table, (void *)(info->dlpi_addr + segment->p_vaddr),
					   info->dlpi_addr);
	}
	return table;
}

static int match_symbol(struct dl_phdr_info *info, size_t size __maybe_unused, void *arg)
{
	const struct loaded_file file = describe_file(info);
	struct symbol_search *search = arg;
	struct symbol_table table;
	u32 index;

	if (bounds__has(&file.extent, (u64)match_symbol)) {
		search->is_later = true;
		return !search->wants_later;
	}
	if (search->is_later != search->wants_later)
		return 0;

	table = symbols_of(info);
	index = symbol_table__find(&table, search->name);
	if (!index)
		return 0;

	search->found = (void *)(info->dlpi_addr + table.symbols[index].st_value);
	if (ELF64_ST_TYPE(table.symbols[index].st_info) == STT_GNU_IFUNC)
		search->found = ((void *(*)(void))search->found)();
	return 1;
}

static void *find_symbol(const char *name, bool later)
{
	struct symbol_search search = { .name = name, .wants_later = later };

	each_file(match_symbol, &search);
	return search.found;
}

void *loaded__next_symbol(const char *name)
{
	return find_symbol(name, /*later=*/true);
}

void *loaded__earlier_symbol(const char *name)
{
	return find_symbol(name, /*later=*/false);
}

static int match_reference(struct dl_phdr_info *info, size_t size __maybe_unused, void *name)
{
	struct symbol_table table = symbols_of(info);
	const u32 *header = table.sysv_hash ?: table.gnu_hash;

	/* The second word counts all symbols, or those before the first that is hashed. */
	for (u32 i = 1; header && i < header[1]; i++) {
		if (table.symbols[i].st_shndx == SHN_UNDEF && symbol_table__names(&table, i, name))
			return 1;
	}
	return 0;
}

bool loaded__refer_to(const char *name)
{
	return each_file(match_reference, (void *)name);
}

void loaded__withdraw_symbols(bool is_unwanted(const char *name))
{
	struct symbol_table table = {};
	Elf64_Sym *symbols, *end;
	u64 page;

	symbol_table__read(&table, _DYNAMIC, 0);
	symbols = (Elf64_Sym *)table.symbols;
	end = symbols + table.sysv_hash[1];
	page = (u64)symbols & ~(PAGE_BYTES - 1);
	if (sys(mprotect, page, (u64)end - page, PROT_READ | PROT_WRITE))
		return;

	/* The loader passes over a symbol that has no value. */
	for (Elf64_Sym *symbol = symbols; symbol < end; symbol++) {
		if (symbol->st_value && is_unwanted(table.names + symbol->st_name))
			symbol->st_value = 0;
	}
	sys(mprotect, page, (u64)end - page, PROT_READ);
}
