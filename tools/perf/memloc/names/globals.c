// SPDX-License-Identifier: GPL-2.0
/* A binary's symbols by address. perf's own are demangled, and keep one name of several. */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "memloc/model/number_map.h"
#include "memloc/names/globals.h"

/* @definitions has the definition_key() of each function in the DWARF, once @has_definitions. */
struct globals {
	struct debug_file	*file;
	struct hashmap		definitions;
	bool			has_definitions;
	size_t			nr;
	struct global		entries[];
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

	if (!globals)
		return NULL;
	globals->file = file;
	number_map__init(&globals->definitions);
	for (int i = 1; i < nr; i++) {
		GElf_Addr unused;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(file->module, i, &symbol, &unused, NULL,
							   NULL, NULL);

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

void globals__delete(struct globals *globals)
{
	if (globals)
		hashmap__clear(&globals->definitions);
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

static bool is_mangled(const char *name)
{
	return strstarts(name, "_Z");
}

/* Libraries keep their aliases out of the way like this. */
static bool is_reserved(const char *name)
{
	return name[0] == '_' && !is_mangled(name) && !strstarts(name, "_R");
}

/* One constructor has two names that differ in a digit, and LTO and versions add suffixes. */
static bool is_one_function(const char *a, const char *b)
{
	size_t length = strcspn(a, ".@"), differences = 0;

	if (length != strcspn(b, ".@"))
		return false;
	if (!is_mangled(a) || !is_mangled(b))
		return !strncmp(a, b, length);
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

static long definition_key(const char *name, u64 address)
{
	for (size_t length = strcspn(name, ".@"); length; length--)
		address = address * 31 + *name++;
	return address;
}

static void globals__add_definition(struct globals *globals, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attr;
	const char *name;

	if (dwarf_tag(die) != DW_TAG_subprogram || dwarf_hasattr(die, DW_AT_declaration) ||
	    dwarf_hasattr(die, DW_AT_inline))
		return;
	name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr)) ?:
	       dwarf_diename(die);
	/* A function that lost its code has the address of the one that was kept, or none. */
	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 || start <= 1 || start >= end)
		start = 0;
	if (name)
		hashmap__add(&globals->definitions, definition_key(name, start), 0L);
}

/* C functions lie at the top of their unit, so this skips most of the DWARF. */
static void globals__read_definitions(struct globals *globals)
{
	Dwarf_Die unit, split, die;
	Dwarf_CU *cu = NULL;
	uint8_t kind;

	globals->has_definitions = true;
	while (!dwarf_get_units(globals->file->dwarf, cu, &cu, NULL, &kind, &unit, &split)) {
		if (kind == DW_UT_skeleton)
			unit = split;
		/* The assembler describes each alias as a function. */
		if (!unit.addr || dwarf_srclang(&unit) == DW_LANG_Mips_Assembler)
			continue;
		for (int end = dwarf_child(&unit, &die); !end; end = dwarf_siblingof(&die, &die))
			globals__add_definition(globals, &die);
	}
}

/* Whether the source gave @symbol a body. An alias has none. */
static bool globals__is_defined(struct globals *globals, const struct global *symbol)
{
	if (!globals->has_definitions)
		globals__read_definitions(globals);
	return hashmap__find(&globals->definitions, definition_key(symbol->name, symbol->start),
			     NULL) ||
	       hashmap__find(&globals->definitions, definition_key(symbol->name, 0), NULL);
}

/* Whether @symbol is neither the @function that the DWARF has at its address, nor an alias. */
static bool globals__is_other_function(struct globals *globals, const struct global *symbol,
				       Dwarf_Die *function)
{
	Dwarf_Attribute attr;
	Dwarf_Die unit;
	const char *name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name,
								 &attr)) ?: dwarf_diename(function);

	if (!name || is_one_function(name, symbol->name))
		return false;
	/* Rust has no aliases, and describes only the function that it keeps. */
	if (dwarf_diecu(function, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Rust)
		return true;
	/* Mangled names have been compared with each other. */
	if (is_mangled(symbol->name) && is_mangled(name))
		return false;
	/* A function with no debug info looks like an alias, except by its name. */
	return (!is_reserved(name) && !is_reserved(symbol->name) &&
		is_mangled(name) == is_mangled(symbol->name)) ||
	       globals__is_defined(globals, symbol);
}

/* The symbols of the function at @address are those from @first up to the result. */
static const struct global *globals__namesakes(const struct globals *globals, u64 address,
					       const struct global **first)
{
	const struct global *found = globals__any_at(globals, address), *end = found;

	*first = found;
	if (!found || !found->is_function)
		return end;
	while (*first > globals->entries && (*first)[-1].start == found->start)
		--*first;
	while (end < globals->entries + globals->nr && end->start == found->start)
		end++;
	return end;
}

size_t globals__functions_at(struct globals *globals, u64 address, const char **names,
			     size_t room)
{
	const struct global *symbol, *end = globals__namesakes(globals, address, &symbol);
	bool may_ask_dwarf = end - symbol > 1 && globals->file->dwarf;
	size_t nr = 0;

	for (; symbol < end && nr < room; symbol++) {
		size_t seen = 0;

		names[nr] = symbol->name;
		while (!is_one_function(names[seen], symbol->name))
			seen++;
		nr += seen == nr && (!is_reserved(symbol->name) ||
				     (may_ask_dwarf && globals__is_defined(globals, symbol)));
	}
	return nr;
}

enum folding globals__folding(struct globals *globals, u64 address)
{
	const struct global *first, *end = globals__namesakes(globals, address, &first);
	enum folding folding = FOLDING_NONE;
	const char *mangled = NULL;
	bool has_several = false;
	Dwarf_Die function;

	for (const struct global *symbol = first; symbol < end; symbol++) {
		has_several |= !is_one_function(first->name, symbol->name);
		if (!is_mangled(symbol->name))
			continue;
		mangled = mangled ?: symbol->name;
		if (is_one_function(mangled, symbol->name))
			continue;
		if (!is_one_template(mangled, symbol->name))
			return FOLDING_OTHER;
		folding = FOLDING_TEMPLATE;
	}
	if (!has_several || !debug_file__function(globals->file, address, &function))
		return folding;
	for (const struct global *symbol = first; symbol < end; symbol++) {
		if (globals__is_other_function(globals, symbol, &function))
			return FOLDING_OTHER;
	}
	return folding;
}
