// SPDX-License-Identifier: GPL-2.0
/* The names of variables, functions and source lines. */
#include <elf.h>
#include <string.h>
#include "util/dso.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/symbol.h"
#include "memloc/compat.h"
#include "memloc/model/object.h"
#include "memloc/names/segments.h"
#include "memloc/names/symbols.h"

/* These have no size in the file, so perf stretches each to the next symbol. */
static bool is_label(const struct symbol *symbol)
{
	/* Go's "type:*" and its like each stand for a whole section. */
	if (!strcmp(strrchr(symbol->name, '*') ?: "", "*"))
		return true;
	return symbol__type(symbol) == STT_NOTYPE || !strcmp(symbol->name, "_DYNAMIC") ||
	       !strcmp(symbol->name, "__TMC_END__") || !strcmp(symbol->name, "__dso_handle");
}

struct symbol *variable_at(struct machine *machine, const struct object *object, u64 position,
			   u64 *offset)
{
	struct symbol *symbol = NULL;

	if (object && object->kind == OBJECT_BINARY && object->map) {
		struct segments *segments = segments__if_overlapping(object->map, machine);

		/* perf keeps a binary's symbols by file offset, those in .bss too. */
		symbol = segments ? segments__variable(segments, object->map, position) :
				    map__find_symbol(object->map, position);
	} else if (object && object->kind == OBJECT_KERNEL && machine__kernel_map(machine)) {
		struct map *map;

		map__load(machine__kernel_map(machine));
		map = maps__find(machine__kernel_maps(machine), position);
		if (map && !map__load(map)) {
			position = map__map_ip(map, position);
			symbol = map__find_symbol(map, position);
		}
		map__put(map);
	}

	if (!symbol || !*symbol->name || is_label(symbol))
		return NULL;
	*offset = position - symbol->start;
	return symbol;
}

struct symbol *instruction__function(struct instruction code)
{
	return code.map ? map__find_symbol(code.map, code.addr) : NULL;
}
