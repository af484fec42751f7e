// SPDX-License-Identifier: GPL-2.0
/* A binary's symbols by address. perf's own are demangled, and keep one name of several. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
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

		if (!name || !symbol.st_size || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT ||
		    (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && strstarts(name, "_Z")))
			globals->entries[globals->nr++] = (struct global){
				.start = symbol.st_value,
				.size = symbol.st_size,
				.name = name,
				.is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
				.is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC,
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

static const struct global *globals__any_at(const struct globals *globals, u64 address)
{
	return bsearch(&address, globals->entries, globals->nr, sizeof(struct global),
		       global__locate);
}

const struct global *globals__find(const struct globals *globals, u64 address)
{
	const struct global *global = globals__any_at(globals, address);

	return global && !global->is_function ? global : NULL;
}

/* One constructor has two names that differ in a digit, and LTO and versions add suffixes. */
static bool is_one_function(const char *a, const char *b)
{
	size_t length = strcspn(a, ".@"), differences = 0;

	if (length != strcspn(b, ".@"))
		return false;
	for (size_t i = 1; i < length; i++)
		differences += a[i] != b[i] && !(a[i - 1] == 'C' || a[i - 1] == 'D');
	return !differences;
}

static bool is_one_template(const char *a, const char *b)
{
	/* Template arguments start with an "I". */
	return (strstarts(a, "_ZNSt") || strstarts(a, "_ZNKSt") || strstarts(a, "_ZSt")) &&
	       !strncmp(a, b, strcspn(a, "I") + 1);
}

enum folding globals__folding(const struct globals *globals, u64 address)
{
	const struct global *found = globals__any_at(globals, address), *other = found;
	enum folding folding = FOLDING_NONE;

	if (!found || !found->is_function)
		return folding;
	while (other > globals->entries && other[-1].start == found->start)
		other--;
	for (; other < globals->entries + globals->nr && other->start == found->start; other++) {
		if (is_one_function(found->name, other->name))
			continue;
		if (!is_one_template(found->name, other->name))
			return FOLDING_OTHER;
		folding = FOLDING_TEMPLATE;
	}
	return folding;
}
