// SPDX-License-Identifier: GPL-2.0
/* Indexes of a binary's types and global variables, which grow unit by unit. */
#include <stdlib.h>
#include <string.h>
#include <linux/zalloc.h>
#include "ui/progress.h"
#include "memloc/model/number_map.h"
#include "memloc/names/die.h"
#include "memloc/names/globals.h"
#include "memloc/names/intern.h"
#include "memloc/types/catalog.h"
#include "memloc/types/type.h"

/* Damaged types can be their own arguments. */
#define MAX_NAME_PARTS	256

/* A namespace or a class with types in it. @hash is str_hash() of its full name and "::". */
struct scope {
	const struct scope	*parent;
	void			*die;
	size_t			hash;
	const char		*prefix;
};

/* The maps hold a DIE by its address in memory, for dwarf_die_addr_die(). */
struct catalog {
	struct type_table	*table;
	struct debug_file	*file;
	struct hashmap		units;		/* those read; true once their scopes are kept */
	struct hashmap		scopes;		/* of each type that has one */
	struct hashmap		definitions;	/* of structs, by hash of the full name */
	struct hashmap		by_address;	/* variables */
	struct hashmap		by_name;	/* variables without an address in their unit */
	Dwarf_CU		*last_searched;
	bool			searched_all;
	bool			has_templates;	/* the name being spelt is C++'s */
	bool			keeps_scopes;	/* a search does not, to save memory */
};

struct catalog *catalog__new(struct debug_file *file, struct type_table *table)
{
	struct catalog *catalog = zalloc(sizeof(*catalog));

	if (!catalog)
		return NULL;
	catalog->table = table;
	catalog->file = file;
	number_map__init(&catalog->units);
	number_map__init(&catalog->scopes);
	number_map__init(&catalog->definitions);
	number_map__init(&catalog->by_address);
	number_map__init(&catalog->by_name);
	return catalog;
}

void catalog__delete(struct catalog *catalog)
{
	if (!catalog)
		return;
	hashmap__clear(&catalog->units);
	hashmap__clear(&catalog->scopes);
	hashmap__clear(&catalog->definitions);
	hashmap__clear(&catalog->by_address);
	hashmap__clear(&catalog->by_name);
	free(catalog);
}

static size_t hash_more(size_t hash, const char *text)
{
	while (*text)
		hash = hash * 31 + *text++;
	return hash;
}

static bool fixed_address(Dwarf_Attribute *location, Dwarf_Addr *address)
{
	Dwarf_Attribute indexed;
	Dwarf_Block block;
	Dwarf_Op *op;
	size_t nr;

	/* libdw keeps each expression that it parses, so look at the first byte before. */
	if (dwarf_formblock(location, &block) || !block.length ||
	    (*block.data != DW_OP_addr && *block.data != DW_OP_addrx &&
	     *block.data != DW_OP_GNU_addr_index) ||
	    dwarf_getlocation(location, &op, &nr) || nr != 1)
		return false;
	*address = op->number;
	return op->atom == DW_OP_addr || (!dwarf_getlocation_attr(location, op, &indexed) &&
					  !dwarf_formaddr(&indexed, address));
}

static void catalog__add_variable(struct catalog *catalog, Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	Dwarf_Addr address;
	const char *name;

	if (dwarf_attr(die, DW_AT_location, &attr)) {
		if (fixed_address(&attr, &address))
			hashmap__add(&catalog->by_address, address, die->addr);
	} else if (dwarf_hasattr(die, DW_AT_external)) {
		name = die__symbol_name(die);
		if (name)
			hashmap__add(&catalog->by_name, str_hash(name), die->addr);
	}
}

static void catalog__walk(struct catalog *catalog, Dwarf_Die *parent, struct scope *scope,
			  int depth);

static void catalog__enter(struct catalog *catalog, Dwarf_Die *die, struct scope *outer,
			   const char *name, int depth)
{
	struct scope passing, *scope = catalog->keeps_scopes ?
				       type_table__alloc(catalog->table, sizeof(*scope)) : NULL;

	if (!scope && catalog->keeps_scopes)
		return;
	scope = scope ?: &passing;
	*scope = (struct scope){
		.parent = outer,
		.die = die->addr,
		.hash = hash_more(hash_more(outer ? outer->hash : 0, name), "::"),
	};
	catalog__walk(catalog, die, scope, depth + 1);
}

static void catalog__add_struct(struct catalog *catalog, Dwarf_Die *die, struct scope *scope,
				int depth)
{
	const char *name = dwarf_diename(die);

	if (scope && catalog->keeps_scopes)
		hashmap__add(&catalog->scopes, die->addr, scope);
	if (!name)
		return;
	if (!dwarf_hasattr(die, DW_AT_declaration))
		hashmap__add(&catalog->definitions, hash_more(scope ? scope->hash : 0, name),
			     die->addr);
	if (dwarf_haschildren(die) > 0)
		catalog__enter(catalog, die, scope, name, depth);
}

static void catalog__read(struct catalog *catalog, Dwarf_Die *unit, int depth)
{
	long with_scopes;

	if (hashmap__find(&catalog->units, unit->addr, &with_scopes) &&
	    (with_scopes || !catalog->keeps_scopes))
		return;
	if (!hashmap__set(&catalog->units, unit->addr, (long)catalog->keeps_scopes, NULL, NULL))
		catalog__walk(catalog, unit, NULL, depth);
}

static void catalog__walk(struct catalog *catalog, Dwarf_Die *parent, struct scope *scope,
			  int depth)
{
	Dwarf_Die die, imported;
	int status;

	if (depth > TYPE_MAX_DEPTH)
		return;
	for (status = dwarf_child(parent, &die); !status; status = dwarf_siblingof(&die, &die)) {
		switch (dwarf_tag(&die)) {
		case DW_TAG_variable:
			catalog__add_variable(catalog, &die);
			break;
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			catalog__add_struct(catalog, &die, scope, depth);
			break;
		case DW_TAG_namespace:
			if (dwarf_diename(&die))
				catalog__enter(catalog, &die, scope, dwarf_diename(&die), depth);
			else
				catalog__walk(catalog, &die, scope, depth + 1);
			break;
		case DW_TAG_module:
		case DW_TAG_subprogram:
		case DW_TAG_lexical_block:
			if (!dwarf_hasattr(&die, DW_AT_declaration))
				catalog__walk(catalog, &die, scope, depth + 1);
			break;
		case DW_TAG_imported_unit:
			if (die__follow(&die, DW_AT_import, &imported) &&
			    !dwarf_hasattr(&imported, DW_AT_name))
				catalog__read(catalog, &imported, depth + 1);
			break;
		default:
			break;
		}
	}
	if (status < 0)
		catalog->file->damaged = true;
}

void catalog__read_unit(struct catalog *catalog, Dwarf_Die *die)
{
	Dwarf_Die unit;

	catalog->keeps_scopes = true;
	if (dwarf_diecu(die, &unit, NULL, NULL))
		catalog__read(catalog, &unit, 0);
}

static const char *spell(struct catalog *catalog, Dwarf_Die *die, int *budget);

/* The template arguments below @parent, each after ", ". */
static const char *spell_arguments(struct catalog *catalog, Dwarf_Die *parent, int *budget)
{
	const char *text = "";
	Dwarf_Attribute attr;
	Dwarf_Sword value;
	Dwarf_Die die;

	die__for_each_child(parent, die) {
		if (!text)
			break;
		if (dwarf_tag(&die) == DW_TAG_template_type_parameter)
			text = internf("%s, %s", text, spell(catalog, &die, budget));
		else if (dwarf_tag(&die) == DW_TAG_GNU_template_parameter_pack && --*budget > 0)
			text = internf("%s%s", text, spell_arguments(catalog, &die, budget));
		else if (dwarf_tag(&die) == DW_TAG_template_value_parameter &&
			 !dwarf_formsdata(dwarf_attr(&die, DW_AT_const_value, &attr), &value))
			text = internf("%s, %lld", text, (long long)value);
	}
	return text ?: "";
}

/* With clang's -gsimple-template-names, a name has no arguments. They are put back here. */
static const char *own_name(struct catalog *catalog, Dwarf_Die *die, int *budget)
{
	const char *name = dwarf_diename(die) ?: "?", *arguments;

	if (dwarf_tag(die) == DW_TAG_namespace || strchr(name, '<') || !catalog->has_templates)
		return name;
	arguments = spell_arguments(catalog, die, budget);
	return *arguments ? internf("%s<%s>", name, arguments + strlen(", ")) ?: name : name;
}

static const char *scope__prefix(struct catalog *catalog, struct scope *scope, int *budget)
{
	Dwarf_Die die;

	if (scope && !scope->prefix && --*budget > 0 &&
	    dwarf_die_addr_die(catalog->file->dwarf, scope->die, &die))
		scope->prefix = internf("%s%s::",
					scope__prefix(catalog, (void *)scope->parent, budget),
					own_name(catalog, &die, budget));
	return scope && scope->prefix ? scope->prefix : "";
}

static const char *full_name(struct catalog *catalog, Dwarf_Die *die, int *budget)
{
	const char *name = own_name(catalog, die, budget);
	Dwarf_Die declaration;
	struct scope *scope;

	if (die__follow(die, DW_AT_specification, &declaration))
		die = &declaration;
	catalog__read_unit(catalog, die);
	if (!hashmap__find(&catalog->scopes, die->addr, &scope))
		return name;
	return internf("%s%s", scope__prefix(catalog, scope, budget), name) ?: name;
}

/* The type that @die refers to. */
static const char *spell(struct catalog *catalog, Dwarf_Die *die, int *budget)
{
	Dwarf_Die type;

	if (!die__follow(die, DW_AT_type, &type))
		return "void";
	if (--*budget < 0)
		return "..";
	switch (dwarf_tag(&type)) {
	case DW_TAG_const_type:
		return internf("const %s", spell(catalog, &type, budget)) ?: "?";
	case DW_TAG_pointer_type:
		return internf("%s *", spell(catalog, &type, budget)) ?: "?";
	default:
		return dwarf_diename(&type) && dwarf_tag(&type) != DW_TAG_typedef ?
		       full_name(catalog, &type, budget) : spell(catalog, &type, budget);
	}
}

const char *catalog__full_name(struct catalog *catalog, Dwarf_Die *die)
{
	int budget = MAX_NAME_PARTS;

	catalog->has_templates = die__language(die) != DW_LANG_Rust;
	return dwarf_diename(die) ? full_name(catalog, die, &budget) : NULL;
}

static u64 count_units(Dwarf *dwarf, Dwarf_CU *cu)
{
	u64 nr = 0;

	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, NULL, NULL))
		nr++;
	return nr;
}

/* Reads the units that no sample has led to, until @map has @key. */
static void catalog__search(struct catalog *catalog, struct hashmap *map, long key)
{
	Dwarf *dwarf = catalog->file->dwarf;
	struct ui_progress progress;
	Dwarf_Die unit, split;
	uint8_t kind;

	if (catalog->searched_all || hashmap_find(map, key, NULL))
		return;
	ui_progress__init(&progress, count_units(dwarf, catalog->last_searched),
			  "Searching the debug info...");
	catalog->keeps_scopes = false;
	while (!hashmap_find(map, key, NULL)) {
		catalog->searched_all = dwarf_get_units(dwarf, catalog->last_searched,
							&catalog->last_searched, NULL, &kind, &unit,
							&split);
		if (catalog->searched_all)
			break;
		if (kind == DW_UT_skeleton)
			unit = split;
		if (unit.addr)
			catalog__read(catalog, &unit, 0);
		ui_progress__update(&progress, 1);
	}
	ui_progress__finish();
}

static bool catalog__get(struct catalog *catalog, struct hashmap *map, long key, Dwarf_Die *found)
{
	void *die;

	return hashmap__find(map, key, &die) &&
	       dwarf_die_addr_die(catalog->file->dwarf, die, found);
}

bool catalog__definition(struct catalog *catalog, const char *name, Dwarf_Die *found)
{
	catalog__search(catalog, &catalog->definitions, hash_more(0, name));
	return catalog__get(catalog, &catalog->definitions, hash_more(0, name), found) &&
	       !strcmp(catalog__full_name(catalog, found) ?: "", name);
}

bool catalog__variable(struct catalog *catalog, u64 address, bool search, Dwarf_Die *found,
		       u64 *start)
{
	const struct global *global = globals__find(debug_file__globals(catalog->file), address);

	if (!global || global->is_function)
		return false;
	*start = global->start;
	if (catalog__get(catalog, &catalog->by_address, global->start, found) ||
	    (!global->is_local &&
	     catalog__get(catalog, &catalog->by_name, str_hash(global->name), found)))
		return true;
	if (search)
		catalog__search(catalog, &catalog->by_address, global->start);
	return catalog__get(catalog, &catalog->by_address, global->start, found);
}
