// SPDX-License-Identifier: GPL-2.0
/* A binary's symbols by address. perf's own are demangled, and keep one name of several. */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "memloc/names/globals.h"

struct globals {
	size_t		nr;
	struct global	entries[];
};

static int global__cmp(const void *a, const void *b)
{
	const struct global *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

struct globals *globals__new(Dwfl_Module *module)
{
	int nr = max(dwfl_module_getsymtab(module), 0);
	struct globals *globals = zalloc(sizeof(*globals) + nr * sizeof(struct global));

	if (!globals)
		return NULL;
	for (int i = 1; i < nr; i++) {
		GElf_Addr unused;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &unused, NULL, NULL,
							   NULL);

		if (!name || !symbol.st_size || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT ||
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			globals->entries[globals->nr++] = (struct global){
				.start = symbol.st_value,
				.size = symbol.st_size,
				.name = name,
				.is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
				.is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC,
			};
	}
	qsort(globals->entries, globals->nr, sizeof(struct global), global__cmp);
	return globals;
}

static int global__locate(const void *key, const void *entry)
{
	const struct global *global = entry;
	u64 address = *(const u64 *)key;

	return address < global->start ? -1 : address - global->start >= global->size;
}

const struct global *globals__find(const struct globals *globals, u64 address)
{
	return globals ? bsearch(&address, globals->entries, globals->nr, sizeof(struct global),
				 global__locate) : NULL;
}

size_t globals__function_at(const struct globals *globals, u64 address,
			    const struct global **first)
{
	const struct global *found = globals__find(globals, address), *end = found;

	*first = found;
	if (!found || !found->is_function)
		return 0;
	while (*first > globals->entries && (*first)[-1].start == found->start)
		--*first;
	while (end < globals->entries + globals->nr && end->start == found->start)
		end++;
	return end - *first;
}
