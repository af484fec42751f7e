// SPDX-License-Identifier: GPL-2.0
/* From an address in a binary's code to what is accessed there. */
#include <stdlib.h>
#include <string.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/dso.h"
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/names/code_index.h"
#include "memloc/names/die.h"
#include "memloc/names/folded_functions.h"
#include "memloc/types/binary_types.h"
#include "memloc/types/member_path.h"
#ifdef HAVE_ZYDIS_SUPPORT
#include "memloc/types/callers.h"
#include "memloc/types/dwarf_body.h"
#endif

struct binary_types *binary_types__new(struct debug_file *file, struct type_table *table)
{
	struct binary_types *binary = zalloc(sizeof(*binary));

	if (!binary || !dwarf_types__init(&binary->types, file, table)) {
		free(binary);
		return NULL;
	}
	number_map__init(&binary->functions);
	number_map__init(&binary->call_states);
	return binary;
}

void binary_types__delete(struct binary_types *binary)
{
	if (!binary)
		return;
	key_map__free(&binary->functions);
	key_map__free(&binary->call_states);
	free(binary->calls);
	dwarf_types__exit(&binary->types);
	free(binary);
}

#ifdef HAVE_ZYDIS_SUPPORT
/*
 * glibc's string routines are in assembly, and Go's maps have one code for all types. Only
 * the names of such functions tell what they read. Returns that, or NULL.
 */
static struct field *field_by_name(Dwarf_Die function, struct type_table *table)
{
	const char *name = dwarf_diename(&function) ?: "";
	bool is_assembly = die__language(&function) == DW_LANG_Mips_Assembler;
	struct member_path path;
	struct type *type;

	if (is_assembly && strstarts(name, "__mem"))
		return field__untyped(UNTYPED_BYTES);
	if (is_assembly && (strstarts(name, "__str") || strstarts(name, "__stp")))
		name = "char";
	else if (strstarts(name, "runtime.map") || strstarts(name, "internal/runtime/maps."))
		name = "(a map's table)";
	else
		return NULL;
	type = type_table__alloc(table, sizeof(*type));
	if (!type)
		return NULL;
	*type = (struct type){ .table = table, .kind = TYPE_INTEGER, .name = name, .size = 1 };
	path__find(&path, &(struct typed_offset){ .type = type }, 1);
	return field__at(&path, 1, NULL);
}

/* Leaves only what holds for all the functions that share this code. */
static void generalize(struct typed_accesses *accesses, enum folding folding)
{
	for (size_t i = 0; folding && i < accesses->nr; i++) {
		struct typed_access *access = &accesses->entries[i].access;
		const struct field *field = access->field;

		access->result = NULL;
		access->name = NULL;
		if (!field->type)
			continue;
		if (folding == FOLDING_TEMPLATE && field->path && field->type->is_library)
			access->field = field__of_any_instance(field);
		else
			access->field = field__untyped(UNTYPED_FOLDED);
	}
}

/* One function can call thousands, so it is followed once for all of them. */
static const struct call_states *calls_of(struct binary_types *binary, Dwarf_Die function)
{
	struct call_states *calls;
	struct body body;

	if (hashmap__find(&binary->call_states, function.addr, &calls))
		return calls;
	dwarf_body__read(function, &binary->types, &body);
	calls = body__follow_to_calls(&body);
	body__exit(&body);
	if (hashmap__add(&binary->call_states, function.addr, calls))
		zfree(&calls);
	return calls;
}

/*
 * Fills in what the callers pass. rustc keeps one of several private functions with equal
 * code, and no trace of the others. Returns whether a caller gives that away by its types.
 */
static bool ask_callers(struct binary_types *binary, struct body *body, bool *may_be_merged)
{
	struct debug_file *file = binary->types.file;
	bool is_merged = false;
	struct callers callers;

	if (!binary->has_calls && !(file->dso && dso__kernel(file->dso)))
		binary->calls = call_index__new(file);
	binary->has_calls = true;
	if (!binary->calls)
		return false;
	callers = call_index__find(binary->calls, file, body->entry);
	*may_be_merged = body->language == LANGUAGE_RUST && callers.nr_uses > 1;

	for (int i = 0; (callers.are_all || *may_be_merged) && i < callers.nr; i++)
		is_merged |= call_states__pass(calls_of(binary, callers.functions[i]), body);
	if (!callers.are_all)
		memset(body->passed, 0, sizeof(body->passed));
	return is_merged && *may_be_merged;
}

static struct typed_accesses *follow_types(struct binary_types *binary, Dwarf_Die function,
					   u64 address, bool with_callers)
{
	struct field *named = field_by_name(function, binary->types.table);
	bool may_be_merged = false, is_merged = false;
	struct typed_accesses *accesses = NULL;
	struct body body;

	dwarf_body__read(function, &binary->types, &body);
	if (!body.failed && with_callers)
		is_merged = ask_callers(binary, &body, &may_be_merged);
	if (!body.failed)
		accesses = body__follow_types(&body);
	body__exit(&body);
	if (!accesses)
		return NULL;

	for (size_t i = 0; i < accesses->nr; i++) {
		struct typed_access *access = &accesses->entries[i].access;

		if (named && access->field->untyped == UNTYPED_POINTER)
			access->field = named;
		access->may_be_merged = may_be_merged;
		access->is_merged = is_merged;
	}
	generalize(accesses, is_merged ? FOLDING_OTHER :
					 folded_functions__kind(binary->types.file, address));
	return accesses;
}
#else
static struct typed_accesses *follow_types(struct binary_types *binary __maybe_unused,
					   Dwarf_Die function __maybe_unused,
					   u64 address __maybe_unused,
					   bool with_callers __maybe_unused)
{
	return NULL;
}
#endif

/* Returns why there are no @accesses, or UNTYPED_NOT. */
static enum untyped binary_types__function(struct binary_types *binary, u64 address,
					   Dwarf_Die *function, struct typed_accesses **accesses)
{
	if (!debug_file__function(binary->types.file, address, function))
		return UNTYPED_NO_DEBUG_INFO;
	if (!hashmap__find(&binary->functions, function->addr, accesses)) {
		binary->has_rust |= die__language(function) == DW_LANG_Rust;
		*accesses = follow_types(binary, *function, address, /*with_callers=*/false);
		if (hashmap__add(&binary->functions, function->addr, *accesses))
			zfree(accesses);
	}
	return *accesses ? UNTYPED_NOT : UNTYPED_NO_DECODER;
}

/* Reading the callers takes time, so it waits for a sample whose field they may change. */
static bool needs_callers(Dwarf_Die function, const struct field *field)
{
	if (field->path)
		return !field->type->is_library && die__language(&function) == DW_LANG_Rust;
	return (field->untyped == UNTYPED_POINTER || (field->type && !field->via)) &&
	       die__language(&function) != DW_LANG_Go;
}

struct typed_access binary_types__access(struct binary_types *binary, u64 address, bool is_after,
					 bool is_store)
{
	struct typed_accesses *accesses, *better;
	struct typed_access access;
	Dwarf_Die function;
	enum untyped reason = binary_types__function(binary, address, &function, &accesses);

	if (reason)
		return typed_access__unknown(reason);
	access = typed_accesses__find(accesses, address, is_after, is_store);
	if (accesses->knows_callers || !needs_callers(function, access.field))
		return access;

	/* Earlier answers point to the counts, which therefore stay where they are. */
	accesses->knows_callers = true;
	better = follow_types(binary, function, address, /*with_callers=*/true);
	for (size_t i = 0; better && better->nr == accesses->nr && i < better->nr; i++)
		accesses->entries[i].access = better->entries[i].access;
	free(better);
	return typed_accesses__find(accesses, address, is_after, is_store);
}

const struct typed_access *binary_types__call(struct binary_types *binary, u64 address)
{
	struct typed_accesses *accesses;
	Dwarf_Die function;

	if (binary_types__function(binary, address, &function, &accesses))
		return NULL;
	return typed_accesses__call(accesses, address);
}

struct type *binary_types__template_argument(struct binary_types *binary, u64 address, size_t depth)
{
	Dwarf_Die die;

	if (!debug_file__function(binary->types.file, address, &die))
		return &type_void;
	while (depth-- && code_index__inlined(binary->types.file->index, &die, address, &die))
		;
	die__follow(&die, DW_AT_abstract_origin, &die);
	die__for_each_child(&die, die) {
		if (dwarf_tag(&die) == DW_TAG_template_type_parameter &&
		    !strcmp(dwarf_diename(&die) ?: "", "T"))
			return dwarf_types__of(&binary->types, &die);
	}
	return &type_void;
}

void binary_types__credit_neighbours(const struct binary_types *binary)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&binary->functions), entry, bucket) {
		if (entry->pvalue)
			typed_accesses__credit_neighbours(entry->pvalue);
	}
}
