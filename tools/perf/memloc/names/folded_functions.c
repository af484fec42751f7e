// SPDX-License-Identifier: GPL-2.0
/*
 * Identical code folding keeps one copy of functions that have the same code. Which of
 * them was called is then unknown, but perf keeps only one of their names.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/symbol.h"
#include "memloc/names/binary.h"
#include "memloc/names/debug_file.h"
#include "memloc/names/die.h"
#include "memloc/names/folded_functions.h"
#include "memloc/names/globals.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/names/shorten.h"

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

static void add_definition(struct hashmap *definitions, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	const char *name;

	if (dwarf_tag(die) != DW_TAG_subprogram || dwarf_hasattr(die, DW_AT_declaration) ||
	    dwarf_hasattr(die, DW_AT_inline))
		return;
	name = die__symbol_name(die);
	/* A function that lost its code has the address of the one that was kept, or none. */
	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 || start <= 1 || start >= end)
		start = 0;
	if (name)
		hashmap__add(definitions, definition_key(name, start), 0L);
}

/* C functions lie at the top of their unit, so this skips most of the DWARF. */
static void read_definitions(struct debug_file *file)
{
	Dwarf_Die unit, split, die;
	Dwarf_CU *cu = NULL;
	uint8_t kind;

	file->has_definitions = true;
	number_map__init(&file->definitions);
	while (!dwarf_get_units(file->dwarf, cu, &cu, NULL, &kind, &unit, &split)) {
		if (kind == DW_UT_skeleton)
			unit = split;
		/* The assembler describes each alias as a function. */
		if (!unit.addr || dwarf_srclang(&unit) == DW_LANG_Mips_Assembler)
			continue;
		die__for_each_child(&unit, die)
			add_definition(&file->definitions, &die);
	}
}

/* Whether the source gave @symbol a body. An alias has none. */
static bool is_defined(struct debug_file *file, const struct global *symbol)
{
	if (!file->has_definitions)
		read_definitions(file);
	return hashmap__find(&file->definitions, definition_key(symbol->name, symbol->start),
			     NULL) ||
	       hashmap__find(&file->definitions, definition_key(symbol->name, 0), NULL);
}

/* Whether @symbol is neither the @function that the DWARF has at its address, nor an alias. */
static bool is_other_function(struct debug_file *file, const struct global *symbol,
			      Dwarf_Die *function)
{
	const char *name = die__symbol_name(function);

	if (!name || is_one_function(name, symbol->name))
		return false;
	/* Rust has no aliases, and describes only the function that it keeps. */
	if (die__language(function) == DW_LANG_Rust)
		return true;
	/* Mangled names have been compared with each other. */
	if (is_mangled(symbol->name) && is_mangled(name))
		return false;
	/* A function with no debug info looks like an alias, except by its name. */
	return (!is_reserved(name) && !is_reserved(symbol->name) &&
		is_mangled(name) == is_mangled(symbol->name)) ||
	       is_defined(file, symbol);
}

enum folding folded_functions__kind(struct debug_file *file, u64 address)
{
	const struct global *symbols;
	size_t nr = globals__function_at(debug_file__globals(file), address, &symbols);
	enum folding folding = FOLDING_NONE;
	const char *mangled = NULL;
	bool has_several = false;
	Dwarf_Die function;

	for (size_t i = 0; i < nr; i++) {
		const char *name = symbols[i].name;

		has_several |= !is_one_function(symbols->name, name);
		if (!is_mangled(name))
			continue;
		mangled = mangled ?: name;
		if (is_one_function(mangled, name))
			continue;
		if (!is_one_template(mangled, name))
			return FOLDING_OTHER;
		folding = FOLDING_TEMPLATE;
	}
	if (!has_several || !debug_file__function(file, address, &function))
		return folding;
	for (size_t i = 0; i < nr; i++) {
		if (is_other_function(file, &symbols[i], &function))
			return FOLDING_OTHER;
	}
	return folding;
}

/*
 * Lists a name for each function whose code is at @address, up to @room, and returns
 * how many. An alias with an ordinary name counts as one. A name that starts with "_"
 * counts only if the DWARF gives it a body.
 */
static size_t list_functions(struct debug_file *file, u64 address, const char **names, size_t room)
{
	const struct global *symbols;
	size_t nr_symbols = globals__function_at(debug_file__globals(file), address, &symbols);
	bool may_ask_dwarf = nr_symbols > 1 && file->dwarf;
	size_t nr = 0;

	for (size_t i = 0; i < nr_symbols && nr < room; i++) {
		size_t seen = 0;

		names[nr] = symbols[i].name;
		while (!is_one_function(names[seen], symbols[i].name))
			seen++;
		nr += seen == nr && (!is_reserved(symbols[i].name) ||
				     (may_ask_dwarf && is_defined(file, &symbols[i])));
	}
	return nr;
}

const char *folded_functions__name(struct instruction code, const struct symbol *symbol)
{
	struct dso *dso = map__dso(code.map);
	const char *other = NULL;
	struct debug_file *file;
	const char *names[3];
	size_t nr;
	u64 address;

	/* The C functions of the system have many aliases, and are not folded. */
	if (binary__is_generated(dso) || (is_library_binary(dso) && !strstr(symbol->name, "::")))
		return NULL;
	file = debug_file__of(dso);
	if (!file || !debug_file__address(file, code.map, code.addr, &address))
		return NULL;
	nr = list_functions(file, address, names, ARRAY_SIZE(names));
	if (nr != 2)
		return nr > 2 ? "others" : NULL;

	for (size_t i = 0; i < nr && !other; i++) {
		char *name = dso__demangle_sym(dso, 0, names[i]);

		if (strcmp(name ?: names[i], symbol->name))
			other = intern(name__shorten(name ?: names[i], SHORT_NAME_LENGTH));
		free(name);
	}
	/* Overloads have one name. */
	return other ?: "others";
}
