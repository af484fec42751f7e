// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the DWARF unit and function for an address. libdw's own searches need
 * .debug_aranges, which clang and Go do not write, and they walk the whole unit
 * for each address.
 */
#include <stdlib.h>
#include "memloc/model/number_map.h"
#include "memloc/model/search.h"
#include "memloc/names/code_index.h"
#include "memloc/names/die.h"

/* Namespaces and local classes nest no deeper than this, unless the file is damaged. */
#define MAX_NESTING	64

struct die_range {
	Dwarf_Addr	start, end;
	Dwarf_Die	die;
	struct ranges	*functions;	/* of a unit; all its ranges share them */
};

struct ranges {
	struct die_range	*entries;
	size_t			nr, room;
	bool			filled;
	struct ranges		*next;
};

struct code_index {
	struct ranges			units;	/* heads the list of all others */
	struct hashmap			inlined;	/* the calls in each scope, by its DIE */
	struct code_index_faults	faults;
};

static void ranges__add(struct ranges *ranges, Dwarf_Die *die, struct ranges *functions)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0) {
		/* The linker moves code that it has dropped to address 0 or 1. */
		if (start <= 1 || start >= end)
			continue;
		if (ranges->nr == ranges->room) {
			size_t room = 2 * ranges->room + 2;
			void *entries = reallocarray(ranges->entries, room,
						     sizeof(*ranges->entries));

			if (!entries)
				return;
			ranges->entries = entries;
			ranges->room = room;
		}
		ranges->entries[ranges->nr++] = (struct die_range){ start, end, *die, functions };
	}
}

static int die_range__cmp(const void *a, const void *b)
{
	const struct die_range *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

static void ranges__sort(struct ranges *ranges)
{
	if (ranges->nr)
		qsort(ranges->entries, ranges->nr, sizeof(*ranges->entries), die_range__cmp);
	ranges->filled = true;
}

static struct die_range *ranges__find(struct ranges *ranges, Dwarf_Addr address)
{
	size_t nr = count_leading(i, ranges->nr, ranges->entries[i].start <= address);

	return nr && address < ranges->entries[nr - 1].end ? &ranges->entries[nr - 1] : NULL;
}

static struct ranges *code_index__new_ranges(struct code_index *index)
{
	struct ranges *ranges = calloc(1, sizeof(*ranges));

	if (ranges) {
		ranges->next = index->units.next;
		index->units.next = ranges;
	}
	return ranges;
}

struct code_index *code_index__new(Dwarf *dwarf)
{
	struct code_index *index = calloc(1, sizeof(*index));
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit;
	int status;

	if (!index)
		return NULL;
	number_map__init(&index->inlined);
	while (!(status = dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL))) {
		struct ranges *functions;

		if (!unit.addr ||
		    !(dwarf_hasattr(&unit, DW_AT_ranges) || dwarf_hasattr(&unit, DW_AT_high_pc)))
			continue;
		functions = code_index__new_ranges(index);
		if (!functions)
			break;
		ranges__add(&index->units, &unit, functions);
	}
	index->faults.damaged = status < 0;
	ranges__sort(&index->units);
	return index;
}

void code_index__delete(struct code_index *index)
{
	if (!index)
		return;
	while (index->units.next) {
		struct ranges *functions = index->units.next;

		index->units.next = functions->next;
		free(functions->entries);
		free(functions);
	}
	hashmap__clear(&index->inlined);
	free(index->units.entries);
	free(index);
}

bool code_index__unit(struct code_index *index, Dwarf_Addr address, Dwarf_Die *unit)
{
	struct die_range *range = ranges__find(&index->units, address);

	if (range)
		*unit = range->die;
	return range;
}

static void code_index__add_functions(struct code_index *index, struct ranges *functions,
				      Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	int status;

	if (depth > MAX_NESTING)
		return;
	for (status = dwarf_child(parent, &die); !status; status = dwarf_siblingof(&die, &die)) {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			ranges__add(functions, &die, NULL);
			/* A lambda's or an OpenMP region's code is described inside its parent. */
			code_index__add_functions(index, functions, &die, depth + 1);
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_lexical_block:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			code_index__add_functions(index, functions, &die, depth + 1);
			break;
		case DW_TAG_invalid:
			index->faults.damaged = true;
			break;
		default:
			break;
		}
	}
	if (status < 0)
		index->faults.damaged = true;
}

static void code_index__read_unit(struct code_index *index, struct die_range *unit)
{
	Dwarf_Attribute attr;
	Dwarf_Die split;
	uint8_t kind;

	if (dwarf_cu_info(unit->die.cu, NULL, &kind, NULL, &split, NULL, NULL, NULL))
		index->faults.damaged = true;
	else if (kind != DW_UT_skeleton)
		code_index__add_functions(index, unit->functions, &unit->die, 0);
	else if (split.addr)
		code_index__add_functions(index, unit->functions, &split, 0);
	else
		index->faults.missing_dwo =
			dwarf_formstring(dwarf_attr(&unit->die, DW_AT_dwo_name, &attr) ?:
					 dwarf_attr(&unit->die, DW_AT_GNU_dwo_name, &attr));
	ranges__sort(unit->functions);
}

bool code_index__function(struct code_index *index, Dwarf_Addr address, Dwarf_Die *function)
{
	struct die_range *range = ranges__find(&index->units, address);

	if (!range)
		return false;
	if (!range->functions->filled)
		code_index__read_unit(index, range);
	range = ranges__find(range->functions, address);
	if (range)
		*function = range->die;
	return range;
}

const struct code_index_faults *code_index__faults(const struct code_index *index)
{
	return &index->faults;
}

static void ranges__add_inlined(struct ranges *calls, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	die__for_each_child(scope, die) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine)
			ranges__add(calls, &die, NULL);
		/* A block's own ranges are not asked: compilers leave some out. */
		if (tag == DW_TAG_lexical_block && depth < MAX_NESTING)
			ranges__add_inlined(calls, &die, depth + 1);
	}
}

bool code_index__inlined(struct code_index *index, Dwarf_Die *scope, Dwarf_Addr address,
			 Dwarf_Die *call)
{
	struct ranges *calls;

	if (!hashmap__find(&index->inlined, scope->addr, &calls)) {
		calls = code_index__new_ranges(index);
		if (!calls || hashmap__add(&index->inlined, scope->addr, calls))
			return false;
		ranges__add_inlined(calls, scope, 0);
	}
	/* They may overlap, and then the first counts. */
	for (size_t i = 0; i < calls->nr; i++) {
		if (calls->entries[i].start <= address && address < calls->entries[i].end) {
			*call = calls->entries[i].die;
			return true;
		}
	}
	return false;
}
