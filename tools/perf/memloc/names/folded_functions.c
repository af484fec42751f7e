// SPDX-License-Identifier: GPL-2.0
/*
 * Linkers and compilers keep one copy of functions that have the same code. Which of
 * them was called is then unknown, but perf keeps only one of their names.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/symbol.h"
#include "memloc/model/number_map.h"
#include "memloc/names/binary.h"
#include "memloc/names/folded_functions.h"
#include "memloc/names/globals.h"
#include "memloc/names/library.h"
#include "memloc/names/shorten.h"

static struct hashmap tables;	/* of symbols, by debug file */

static struct globals *symbols_of(struct debug_file *file)
{
	struct globals *globals;

	if (!tables.hash_fn)
		number_map__init(&tables);
	if (hashmap__find(&tables, file, &globals))
		return globals;
	globals = globals__new(file);
	if (!hashmap__add(&tables, file, globals))
		return globals;
	globals__delete(globals);
	return NULL;
}

char *twins__name(struct instruction code, const struct symbol *symbol)
{
	struct dso *dso = map__dso(code.map);
	char *other = NULL, *name;
	struct debug_file *file;
	struct globals *globals;
	const char *names[3];
	size_t nr;
	u64 address;

	/* The C functions of the system have many aliases, and are not folded. */
	if (binary__is_generated(dso) || (is_library_binary(dso) && !strstr(symbol->name, "::")))
		return NULL;
	file = debug_file__of(dso);
	if (!file || !debug_file__address(file, code.map, code.addr, &address))
		return NULL;
	globals = symbols_of(file);
	nr = globals ? globals__functions_at(globals, address, names, ARRAY_SIZE(names)) : 0;
	if (nr != 2)
		return nr > 2 ? strdup("others") : NULL;

	for (size_t i = 0; i < nr && !other; i++) {
		name = dso__demangle_sym(dso, 0, names[i]);
		if (strcmp(name ?: names[i], symbol->name))
			other = name__shorten(name ?: names[i], SHORT_NAME_LENGTH);
		free(name);
	}
	/* Overloads have one name. */
	return other ?: strdup("others");
}

void twins__exit(void)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&tables), entry, bucket)
		globals__delete(entry->pvalue);
	hashmap__clear(&tables);
}
