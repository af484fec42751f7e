// SPDX-License-Identifier: GPL-2.0
/* A binary's variables by address. perf's own symbols are demangled, and by file offset. */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "memloc/names/types/globals.h"

struct globals {
	size_t		nr;
	struct global	entries[];
};

static int global__cmp(const void *a, const void *b)
{
	const struct global *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

struct globals *globals__new(struct debug_file *file)
{
	int nr = max(dwfl_module_getsymtab(file->module), 0);
	struct globals *globals = zalloc(sizeof(*globals) + nr * sizeof(struct global));

	for (int i = 1; globals && i < nr; i++) {
		GElf_Addr unused;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(file->module, i, &symbol, &unused, NULL,
							   NULL, NULL);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size &&
		    symbol.st_shndx != SHN_UNDEF)
			globals->entries[globals->nr++] = (struct global){
				.start = symbol.st_value,
				.size = symbol.st_size,
				.name = name,
				.is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
			};
	}
	if (globals)
		qsort(globals->entries, globals->nr, sizeof(struct global), global__cmp);
	return globals;
}

void globals__delete(struct globals *globals)
{
	free(globals);
}

static int global__locate(const void *key, const void *entry)
{
	const struct global *global = entry;
	u64 address = *(const u64 *)key;

	return address < global->start ? -1 : address - global->start >= global->size;
}

const struct global *globals__find(const struct globals *globals, u64 address)
{
	return bsearch(&address, globals->entries, globals->nr, sizeof(struct global),
		       global__locate);
}
