// SPDX-License-Identifier: GPL-2.0
/*
 * Types for a kernel without DWARF. BTF has no local variables, but it does have
 * each function's parameters and result, and most of the kernel's pointers are
 * loaded from those. The code comes from vmlinux or from kcore.
 */
#include <stdlib.h>
#include <bpf/btf.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/zalloc.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/names/debug_file.h"
#include "memloc/types/body.h"
#include "memloc/types/btf_types.h"
#include "memloc/types/flow.h"
#include "memloc/types/standard.h"

#define MAX_FUNCTION	SZ_256K

struct btf_types {
	struct type_table *table;
	struct btf	*btf;
	struct machine	*machine;
	struct hashmap	by_id;
	struct hashmap	prototypes;	/* ids, by hash of the function's name; 0 if several */
	struct hashmap	functions;	/* their typed accesses, by symbol */
};

struct btf_backed {
	struct type		type;
	struct btf_types	*types;
	const struct btf_type	*source;
};

static struct type *read_type(struct btf_types *types, u32 id, int depth);

static const char *name_at(struct btf_types *types, u32 offset)
{
	const char *name = btf__name_by_offset(types->btf, offset);

	return name && *name ? name : NULL;
}

static void complete_target(struct type *type)
{
	struct btf_backed *from = container_of(type, struct btf_backed, type);

	type->target = read_type(from->types, from->source->type, 0);
}

static void complete_struct(struct type *type)
{
	struct btf_backed *from = container_of(type, struct btf_backed, type);
	const struct btf_type *source = from->source;

	type->members = type_table__alloc(type->table, btf_vlen(source) * sizeof(*type->members));
	for (u32 i = 0; type->members && i < btf_vlen(source); i++) {
		struct type_member *member = &type->members[type->nr_members++];
		u32 first_bit = btf_member_bit_offset(source, i);

		member->name = name_at(from->types, btf_members(source)[i].name_off);
		member->type = read_type(from->types, btf_members(source)[i].type, 0);
		member->offset = first_bit / 8;
		member->first_bit = first_bit % 8;
		member->bits = btf_member_bitfield_size(source, i);
		member->size = member->bits ? DIV_ROUND_UP(member->first_bit + member->bits, 8) :
					      member->type->size;
	}
}

static void read_new_type(struct btf_backed *from, int depth)
{
	const struct btf_type *source = from->source;
	struct type *type = &from->type;

	type->name = name_at(from->types, source->name_off);
	if (btf_is_composite(source)) {
		type->kind = btf_is_union(source) ? TYPE_UNION : TYPE_STRUCT;
		type->size = source->size;
		type->is_library = standard__owns(type->name, LANGUAGE_C);
		type->complete = complete_struct;
	} else if (btf_is_ptr(source) || btf_is_func_proto(source)) {
		type->kind = btf_is_ptr(source) ? TYPE_POINTER : TYPE_FUNCTION;
		type->size = btf_is_ptr(source) ? sizeof(u64) : 0;
		type->complete = complete_target;
	} else if (btf_is_array(source)) {
		type->kind = TYPE_ARRAY;
		type->target = read_type(from->types, btf_array(source)->type, depth + 1);
		if (type->target->size < TYPE_MAX_SIZE / (btf_array(source)->nelems + 1LL))
			type->size = type->target->size * btf_array(source)->nelems;
	} else if ((btf_is_int(source) || btf_is_any_enum(source) || btf_is_float(source)) &&
		   source->size) {
		type->kind = btf_is_float(source) ? TYPE_FLOAT : TYPE_INTEGER;
		type->size = source->size;
	}
}

static struct type *read_type(struct btf_types *types, u32 id, int depth)
{
	const struct btf_type *source = btf__type_by_id(types->btf, id);
	struct btf_backed *from;
	struct type *type;

	if (hashmap__find(&types->by_id, id, &type))
		return type;
	if (!id || !source || depth > TYPE_MAX_DEPTH)
		return &type_void;

	if (btf_is_mod(source) || btf_is_typedef(source)) {
		type = read_type(types, source->type, depth + 1);
		if (btf_is_typedef(source))
			standard__name_by_typedef(type, name_at(types, source->name_off));
	} else {
		from = type_table__alloc(types->table, sizeof(*from));
		if (!from)
			return &type_void;
		*from = (struct btf_backed){ .types = types, .source = source, .type.line = id };
		from->type.table = types->table;
		read_new_type(from, depth);
		type = &from->type;
	}
	hashmap__add(&types->by_id, id, type);
	return type;
}

static struct btf *load_btf(struct debug_file *file)
{
	struct build_id running = {};
	GElf_Ehdr header;
	GElf_Shdr unused;
	Elf_Data *data;

	if (file->elf && gelf_getehdr(file->elf, &header) && header.e_machine == ARCH_ELF_MACHINE) {
		data = elf_getdata(elf_section_by_name(file->elf, &header, &unused, ".BTF", NULL),
				   NULL);
		return data && data->d_buf ? btf__new(data->d_buf, data->d_size) : NULL;
	}
	if (dso__is_kcore(file->dso) && !sysfs__read_build_id("/sys/kernel/notes", &running) &&
	    dso__has_build_id(file->dso) && dso__build_id_equal(file->dso, &running))
		return btf__parse_raw("/sys/kernel/btf/vmlinux");
	return NULL;
}

struct btf_types *btf_types__new(struct debug_file *file, struct machine *machine,
				 struct type_table *table)
{
	struct btf *btf = load_btf(file);
	struct btf_types *types = btf ? zalloc(sizeof(*types)) : NULL;

	if (!types) {
		btf__free(btf);
		return NULL;
	}
	types->table = table;
	types->btf = btf;
	types->machine = machine;
	number_map__init(&types->by_id);
	number_map__init(&types->prototypes);
	number_map__init(&types->functions);

	for (u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *function = btf__type_by_id(btf, id);
		const char *name = name_at(types, function->name_off);

		if (name && btf_is_func(function) &&
		    hashmap__add(&types->prototypes, str_hash(name), (long)id))
			hashmap__set(&types->prototypes, str_hash(name), 0L, NULL, NULL);
	}
	return types;
}

void btf_types__delete(struct btf_types *types)
{
	if (!types)
		return;
	key_map__free(&types->functions);
	hashmap__clear(&types->prototypes);
	hashmap__clear(&types->by_id);
	btf__free(types->btf);
	free(types);
}

/* A copy that the compiler has given other parameters has another name, such as f.isra.0. */
static const struct btf_type *find_prototype(struct btf_types *types, const struct symbol *symbol)
{
	const struct btf_type *function, *prototype;
	long id;

	if (!symbol || !hashmap__find(&types->prototypes, str_hash(symbol->name), &id) || !id)
		return NULL;
	function = btf__type_by_id(types->btf, id);
	prototype = btf__type_by_id(types->btf, function->type);
	return prototype && btf_is_func_proto(prototype) &&
	       !strcmp(name_at(types, function->name_off), symbol->name) ? prototype : NULL;
}

static void add_parameters(struct btf_types *types, struct body *body,
			   const struct btf_type *prototype)
{
	static const u8 registers[] = ABI_ARGUMENTS;

	/* A large result is written through a hidden first parameter. */
	if (type__has_members(read_type(types, prototype->type, 0)))
		return;
	for (size_t i = 0; i < btf_vlen(prototype) && i < ARRAY_SIZE(registers); i++) {
		struct type *type = read_type(types, btf_params(prototype)[i].type, 0);
		struct var_location loc = { .kind = LOCATION_POINTER, .reg = registers[i] };

		if (type->kind == TYPE_FLOAT || !type->size || type->size > (s64)sizeof(u64))
			return;
		loc.pos.type = type->kind == TYPE_POINTER ? type__target(type) : &type_void;
		if (loc.pos.type != &type_void)
			body__add_location(body, &loc, body->entry, body->entry + 1);
	}
}

static void add_results(struct btf_types *types, struct body *body, struct map *map)
{
	for (struct cfg_node *call = body->cfg->nodes; call->length; call++) {
		const struct btf_type *prototype;
		struct symbol *callee;

		if (call->flow != FLOW_CALL || !call->is_direct)
			continue;
		callee = map__find_symbol(map, cfg_node__target(call));
		prototype = find_prototype(types, callee);
		if (prototype)
			body__notes(body, call)->result = read_type(types, prototype->type, 0);
	}
}

static struct typed_offset no_global(void *context __maybe_unused, u64 address __maybe_unused)
{
	return (struct typed_offset){ .type = &type_void };
}

static struct typed_accesses *follow_types(struct btf_types *types, struct map *map,
					   const struct symbol *function)
{
	const struct btf_type *prototype = find_prototype(types, function);
	ssize_t size = min_t(u64, symbol__size(function), MAX_FUNCTION);
	struct typed_accesses *accesses = NULL;
	u8 *bytes = malloc(size);
	struct cfg *cfg = NULL;
	struct body body;

	if (bytes)
		size = dso__data_read_offset(map__dso(map), types->machine, function->start, bytes,
					     size);
	if (bytes && size > 0)
		cfg = cfg__new(&(struct code_range){ function->start, size, bytes }, 1, true);
	body__init(&body, cfg, function->start);
	body.global = no_global;
	if (!body.failed) {
		if (prototype)
			add_parameters(types, &body, prototype);
		add_results(types, &body, map);
		accesses = body__follow_types(&body);
	}
	body__exit(&body);
	free(bytes);
	return accesses;
}

struct typed_access btf_types__access(struct btf_types *types, struct instruction code,
				      bool is_after, bool is_store)
{
	struct symbol *function = map__find_symbol(code.map, code.addr);
	struct typed_accesses *accesses;

	if (!function)
		return typed_access__unknown(UNTYPED_NO_DEBUG_INFO);
	if (!hashmap__find(&types->functions, function, &accesses)) {
		accesses = follow_types(types, code.map, function);
		if (hashmap__add(&types->functions, function, accesses))
			zfree(&accesses);
	}
	return accesses ? typed_accesses__find(accesses, code.addr, is_after, is_store) :
			  typed_access__unknown(UNTYPED_NO_DECODER);
}
