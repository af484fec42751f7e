// SPDX-License-Identifier: GPL-2.0
/* From an address in a binary's code to what is accessed there. */
#include <dwarf.h>
#include <stdlib.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "memloc/model/number_map.h"
#include "memloc/types/binary_types.h"
#include "memloc/types/member_path.h"
#ifdef HAVE_ZYDIS_SUPPORT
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
	return binary;
}

void binary_types__delete(struct binary_types *binary)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!binary)
		return;
	hashmap__for_each_entry((&binary->functions), entry, bucket)
		free(entry->pvalue);
	hashmap__clear(&binary->functions);
	dwarf_types__exit(&binary->types);
	free(binary);
}

#ifdef HAVE_ZYDIS_SUPPORT
static struct typed_accesses *follow_types(struct binary_types *binary, Dwarf_Die function)
{
	struct typed_accesses *accesses = NULL;
	struct body body;

	dwarf_body__read(function, &binary->types, &body);
	if (!body.failed)
		accesses = body__follow_types(&body);
	body__exit(&body);
	return accesses;
}
#else
static struct typed_accesses *follow_types(struct binary_types *binary __maybe_unused,
					   Dwarf_Die function __maybe_unused)
{
	return NULL;
}
#endif

/* glibc's are in assembly, so only their names tell what they read. */
static void name_string_routine(struct typed_accesses *accesses, Dwarf_Die function,
				struct type_table *table)
{
	const char *name = dwarf_diename(&function) ?: "";
	bool is_text = strstarts(name, "__str") || strstarts(name, "__stp");
	struct member_path path;
	struct type *character;
	Dwarf_Die unit;

	if ((!is_text && !strstarts(name, "__mem")) || !dwarf_diecu(&function, &unit, NULL, NULL) ||
	    dwarf_srclang(&unit) != DW_LANG_Mips_Assembler)
		return;
	character = type_table__alloc(table, sizeof(*character));
	if (!character)
		return;
	*character =
		(struct type){ .table = table, .kind = TYPE_INTEGER, .name = "char", .size = 1 };
	path__find(&path, &(struct typed_offset){ .type = character }, 1);

	for (size_t i = 0; i < accesses->nr; i++) {
		struct typed_access *access = &accesses->entries[i].access;

		if (access->field->untyped == UNTYPED_POINTER)
			access->field = is_text ? field__at(&path, 1, NULL) :
						  field__untyped(UNTYPED_BYTES);
	}
}

/* Leaves only what holds for all the functions that share this code. */
static void generalize(struct typed_accesses *accesses, enum folding folding)
{
	for (size_t i = 0; folding && i < accesses->nr; i++) {
		struct typed_access *access = &accesses->entries[i].access;
		const struct field *field = access->field;

		access->result = NULL;
		if (!field->type)
			continue;
		if (folding == FOLDING_TEMPLATE && field->path && field->type->is_library)
			access->field = field__of_any_instance(field);
		else
			access->field = field__untyped(UNTYPED_FOLDED);
	}
}

/* Returns why there are no @accesses, or UNTYPED_NOT. */
static enum untyped binary_types__function(struct binary_types *binary, u64 address,
					   struct typed_accesses **accesses)
{
	Dwarf_Die function, unit;

	if (!debug_file__function(binary->types.file, address, &function))
		return UNTYPED_NO_DEBUG_INFO;
	if (!hashmap__find(&binary->functions, function.addr, accesses)) {
		binary->has_rust |= dwarf_diecu(&function, &unit, NULL, NULL) &&
				    dwarf_srclang(&unit) == DW_LANG_Rust;
		*accesses = follow_types(binary, function);
		if (*accesses) {
			name_string_routine(*accesses, function, binary->types.table);
			generalize(*accesses, catalog__folding(binary->types.catalog, address));
		}
		if (hashmap__add(&binary->functions, function.addr, *accesses))
			zfree(accesses);
	}
	return *accesses ? UNTYPED_NOT : UNTYPED_NO_DECODER;
}

struct typed_access binary_types__access(struct binary_types *binary, u64 address, bool is_after,
					 bool is_store)
{
	struct typed_accesses *accesses;
	enum untyped reason = binary_types__function(binary, address, &accesses);

	return reason ? typed_access__unknown(reason) :
			typed_accesses__find(accesses, address, is_after, is_store);
}

const struct typed_access *binary_types__call(struct binary_types *binary, u64 address)
{
	struct typed_accesses *accesses;

	if (binary_types__function(binary, address, &accesses))
		return NULL;
	return typed_accesses__call(accesses, address);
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
