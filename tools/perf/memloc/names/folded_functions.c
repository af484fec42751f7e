// SPDX-License-Identifier: GPL-2.0
/*
 * Identical code folding keeps one copy of functions that have the same code. Which of
 * them was called is then unknown, but perf keeps only one of their names.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/symbol.h"
#include "memloc/names/binary.h"
#include "memloc/names/folded_functions.h"
#include "memloc/names/globals.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/names/shorten.h"

const char *folded_functions__name(struct instruction code, const struct symbol *symbol)
{
	struct dso *dso = map__dso(code.map);
	const char *other = NULL;
	struct debug_file *file;
	struct binary_names *binary;
	const char *names[3];
	size_t nr;
	u64 address;

	/* The C functions of the system have many aliases, and are not folded. */
	if (binary__is_generated(dso) || (is_library_binary(dso) && !strstr(symbol->name, "::")))
		return NULL;
	file = debug_file__of(dso);
	if (!file || !debug_file__address(file, code.map, code.addr, &address))
		return NULL;
	binary = binary__names(dso);
	if (!binary->functions)
		binary->functions = globals__new(file);
	if (!binary->functions)
		return NULL;
	nr = globals__functions_at(binary->functions, address, names, ARRAY_SIZE(names));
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
