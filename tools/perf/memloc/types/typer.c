// SPDX-License-Identifier: GPL-2.0
/*
 * Weighs the two sources of a sample's type. The instruction says what the
 * code took its pointer for. The address says what lies there, if that is a
 * global variable or a heap block of known type.
 */
#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/dso.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/vdso.h"
#include "memloc/model/number_map.h"
#include "memloc/model/object.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/binary.h"
#include "memloc/names/folded_functions.h"
#include "memloc/names/frames.h"
#include "memloc/names/intern.h"
#include "memloc/names/segments.h"
#include "memloc/names/library.h"
#include "memloc/types/binary_types.h"
#include "memloc/types/block_type.h"
#include "memloc/types/btf_types.h"
#include "memloc/types/member_path.h"
#include "memloc/types/typer.h"

#define RECENT_BITS	14

/* A binary that samples have led to. It has @types if it has DWARF, and else may have @btf. */
struct binary {
	struct binary		*next;
	struct debug_file	*file;
	struct binary_types	*types;
	struct btf_types	*btf;
	u64			undescribed;	/* samples in code that its DWARF does not cover */
};

/* The answer to a recent question about code or about data. */
struct recent {
	const void		*where;
	u64			key;
	struct binary		*binary;
	struct typed_access	access;
};

struct typer {
	struct type_table table;
	struct machine	*machine;
	struct binary	*binaries;
	struct hashmap	by_file;
	struct hashmap	block_types;	/* by allocation site */
	struct recent	code[1 << RECENT_BITS], data[1 << RECENT_BITS];
};

struct typer *typer__new(struct machine *machine)
{
	struct typer *typer = zalloc(sizeof(*typer));

	if (typer) {
		typer->machine = machine;
		type_table__init(&typer->table);
		number_map__init(&typer->by_file);
		number_map__init(&typer->block_types);
	}
	return typer;
}

void typer__delete(struct typer *typer)
{
	if (!typer)
		return;
	while (typer->binaries) {
		struct binary *binary = typer->binaries;

		typer->binaries = binary->next;
		binary_types__delete(binary->types);
		btf_types__delete(binary->btf);
		free(binary);
	}
	hashmap__clear(&typer->by_file);
	hashmap__clear(&typer->block_types);
	type_table__exit(&typer->table);
	free(typer);
}

static struct binary *typer__binary(struct typer *typer, struct map *map)
{
	struct debug_file *file;
	struct binary *binary;

	/* Code that a program has generated has a map too. */
	if (!map || (!dso__kernel(map__dso(map)) && !dso__has_build_id(map__dso(map)) &&
		     (*dso__long_name(map__dso(map)) != '/' ||
		      is_perf_pid_map_name(dso__long_name(map__dso(map))))))
		return NULL;
	/* Loading its symbols is what finds a kernel's vmlinux or kcore. */
	if (dso__kernel(map__dso(map)))
		map__load(map);
	file = debug_file__of(map__dso(map));
	if (!file)
		return NULL;
	if (hashmap__find(&typer->by_file, file, &binary))
		return binary;

	binary = zalloc(sizeof(*binary));
	if (!binary || hashmap__add(&typer->by_file, file, binary)) {
		free(binary);
		return NULL;
	}
	binary->file = file;
	if (file->dwarf)
		binary->types = binary_types__new(file, &typer->table);
	else
		binary->btf = btf_types__new(file, typer->machine, &typer->table);
	binary->next = typer->binaries;
	typer->binaries = binary;
	return binary;
}

/* The types of the binary that has @code, and its @address there; or NULL if it has no DWARF. */
static struct binary_types *typer__locate(struct typer *typer, struct instruction code,
					  u64 *address)
{
	struct binary *binary = typer__binary(typer, code.map);

	if (!binary || !binary->types)
		return NULL;
	return debug_file__address(binary->file, code.map, code.addr, address) ? binary->types :
										 NULL;
}

/* Returns whether *@slot has the answer already. If not, the caller fills it in. */
static bool recall(struct recent *table, const void *where, u64 key, struct recent **slot)
{
	*slot = &table[hash_64(key + (uintptr_t)where, RECENT_BITS)];
	if ((*slot)->access.field && (*slot)->where == where && (*slot)->key == key)
		return true;
	**slot = (struct recent){ .where = where, .key = key };
	return false;
}

/* The linker makes these, so no compiler option would give them debug info. */
static bool is_plt_stub(struct instruction code)
{
	return strstr(frames__outermost(instruction__frames(code))->function ?: "", "@plt");
}

static struct typed_access typer__by_code(struct typer *typer, const struct typer_query *query)
{
	struct instruction code = query->code;
	struct recent *recent;
	struct binary *binary;
	u64 address;

	/* All code with no map has one answer, and so needs only one slot. */
	if (!code.map)
		code.addr = 0;
	if (!recall(typer->code, code.map, code.addr << 2 | query->is_after << 1 | query->is_store,
		    &recent)) {
		binary = typer__binary(typer, code.map);
		recent->binary = binary;
		if (binary && binary->types &&
		    debug_file__address(binary->file, code.map, code.addr, &address))
			recent->access = binary_types__access(binary->types, address,
							      query->is_after, query->is_store);
		else if (binary && binary->btf)
			recent->access = btf_types__access(binary->btf, code, query->is_after,
							   query->is_store);
		else if (binary && (binary->file->elf || dso__kernel(binary->file->dso)))
			recent->access = typed_access__unknown(UNTYPED_NO_DEBUG_INFO);
		else
			recent->access = typed_access__unknown(UNTYPED_NO_BINARY);
		if (recent->access.field->untyped == UNTYPED_NO_DEBUG_INFO && binary &&
		    binary->types && is_plt_stub(code))
			recent->binary = NULL;
		if (verbose > 0 && binary)
			pr_debug("%s+%#" PRIx64 " accesses %s\n", dso__long_name(binary->file->dso),
				 code.addr, field__name(recent->access.field) ?:
					    untyped__key(recent->access.field->untyped));
	}
	if (recent->binary && (recent->access.field->untyped == UNTYPED_NO_DEBUG_INFO ||
			       recent->access.field->untyped == UNTYPED_NO_BINARY))
		recent->binary->undescribed++;
	return recent->access;
}

/* Turns a position in a binary into an address in its file. See segments.h. */
static bool data_address(Elf *elf, const struct segments *overlapping, u64 position, u64 *address)
{
	GElf_Phdr segment;

	if (overlapping) {
		*address = overlapping->base + position;
		return true;
	}
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && position - segment.p_offset < segment.p_memsz) {
			*address = position - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

static bool typer__find_global(struct typer *typer, const struct place *place,
			       struct typed_offset *pos)
{
	bool in_kernel = place->object->kind == OBJECT_KERNEL;
	struct map *map = in_kernel ? machine__kernel_map(typer->machine) : place->object->map;
	struct binary *binary = typer__binary(typer, map);
	u64 address;

	if (!binary || !binary->types)
		return false;
	if (in_kernel ? !debug_file__address(binary->file, map, map__map_ip(map, place->position),
					     &address) :
			!data_address(binary->file->elf,
				      segments__if_overlapping(map, typer->machine),
				      place->position, &address))
		return false;
	*pos = dwarf_types__global(&binary->types->types, address, /*search=*/true);
	return true;
}

/* Here the type is certain, so an access that fits no member still lies in one. */
static struct typed_access access_at(const struct typed_offset *pos, u32 size)
{
	struct typed_access access = typed_access__unknown(UNTYPED_DOUBTFUL);
	struct member_path path;

	if (path__find(&path, pos, size) || path__find(&path, pos, 0)) {
		access.size = size;
		typed_access__fill(&access, &path, NULL);
	}
	return access;
}

static struct typed_access typer__by_global(struct typer *typer, const struct place *place,
					    u32 size)
{
	struct recent *recent;
	struct typed_offset pos;

	if (!recall(typer->data, place->object, place->position << 7 | size, &recent))
		recent->access = typer__find_global(typer, place, &pos) ? access_at(&pos, size) :
				 typed_access__unknown(UNTYPED_POINTER);
	return recent->access;
}

/* What the code takes the allocator's result for, through any wrappers that hand it on. */
static struct type *typer__allocated_type(struct typer *typer, const struct alloc_site *site)
{
	for (size_t i = 0; i < site->nr_common_calls; i++) {
		u64 address;
		struct binary_types *types = typer__locate(typer, site->calls[i], &address);
		const struct typed_access *call = types ? binary_types__call(types, address) : NULL;

		if (!call || call->result || !call->returns_result)
			return call ? call->result : NULL;
	}
	return NULL;
}

static bool is_in_vec_or_box(const struct frame *frame)
{
	return frame->file && strstr(frame->file, "/alloc/src/") &&
	       (strstr(frame->file, "vec") || strstr(frame->file, "/boxed.rs"));
}

/*
 * Rust allocates bytes, but through Vec<T> or Box<T>. The outermost of those functions
 * is believed, as the inner ones are merged among all types of one size.
 */
static struct type *typer__rust_element(struct typer *typer, const struct alloc_site *site)
{
	struct type *element = NULL, *type;

	for (size_t i = 0; i < site->nr_common_calls; i++) {
		const struct frames *frames = instruction__frames(site->calls[i]);
		u64 address;
		struct binary_types *types = typer__locate(typer, site->calls[i], &address);

		for (size_t at = 0; at < frames->nr; at++) {
			if (!frames->frame[at].library)
				return element;
			if (!is_in_vec_or_box(&frames->frame[at]) || !types)
				continue;
			type = binary_types__template_argument(types, address, frames->nr - 1 - at);
			if (type->kind == TYPE_STRUCT && !type->is_library)
				element = type;
		}
	}
	return NULL;
}

static void typer__by_block(struct typer *typer, const struct typer_query *query,
			    struct typed_access *access)
{
	const struct alloc_site *site = query->block->site;
	struct block_type *known;

	if (!site || site->is_pool)
		return;
	if (!hashmap__find(&typer->block_types, site, &known)) {
		known = type_table__alloc(&typer->table, sizeof(*known));
		if (!known || hashmap__add(&typer->block_types, site, known))
			return;
	}
	/* A site is a line, on which a second allocation can turn up. */
	if (known->nr_calls != site->nr_common_calls) {
		struct type *declared = typer__allocated_type(typer, site) ?:
					typer__rust_element(typer, site);

		known->is_refuted |= known->is_declared && !declared;
		known->is_declared = declared;
		known->is_array |= declared && declared->language == LANGUAGE_RUST;
		known->type = declared ?: known->type;
		known->nr_calls = site->nr_common_calls;
	}
	if (site->nr_common_calls)
		block_type__apply(known, query->block, query->addr, access);
}

const struct field *typer__field(struct typer *typer, const struct typer_query *query)
{
	const struct object *object = query->addr ? query->place->object : NULL;
	struct typed_access access = typer__by_code(typer, query), other;
	struct field *field;

	if (access.samples)
		++*access.samples;
	if (query->addr && access.alignment && (query->addr - access.offset) % access.alignment)
		access.field = field__untyped(UNTYPED_DOUBTFUL);

	/* A struct that the code names is believed: it may be carved from a global pool. */
	if ((access.is_global || !access.field->path) && object &&
	    (object->kind == OBJECT_BINARY || object->kind == OBJECT_KERNEL)) {
		other = typer__by_global(typer, query->place, access.size);
		if (other.field->path ||
		    (other.field->type && (access.is_global || !access.field->type)))
			access = other;
	}

	if (query->block && access.field->untyped != UNTYPED_STACK)
		typer__by_block(typer, query, &access);

	if (access.is_merged)
		instruction__note_merged(query->code);

	field = access.field;
	if (field->path && access.offset == field->offset)
		field->reach = max(field->reach, access.offset + access.size);
	return field;
}

const struct pointer_name *typer__pointer(struct typer *typer, struct instruction code,
					  bool is_store, const struct alloc_site *site)
{
	u64 address;
	struct binary_types *types = typer__locate(typer, code, &address);
	struct typed_access access;
	struct type *element;

	if (!types)
		return NULL;
	access = binary_types__access(types, address, /*is_after=*/false, is_store);
	if (!site || !access.may_be_merged || !access.field->type)
		return access.name;
	/* If the blocks hold another struct, this is a variable of the function's twin. */
	element = typer__rust_element(typer, site);
	return element && type__is_lookalike(access.field->type, element) ? NULL : access.name;
}

void typer__finish(struct typer *typer)
{
	for (const struct binary *binary = typer->binaries; binary; binary = binary->next) {
		if (binary->types)
			binary_types__credit_neighbours(binary->types);
	}
}

void typer__notes(const struct typer *typer, u64 least, typer_note_t note, void *arg)
{
	for (const struct binary *binary = typer->binaries; binary; binary = binary->next) {
		struct debug_file *file = binary->file;
		const char *name = dso__long_name(file->dso), *text = NULL;
		bool is_lacking = binary->undescribed >= (least ?: 1);

		/* A virtual machine's types are not its program's. */
		if (dso__is_vdso(file->dso) || binary__is_jit(file->dso) ||
		    (is_lacking && binary__is_vm(file->dso)))
			continue;
		if (file->damaged || is_lacking)
			text = debug_file__problem(file);
		if (!text && file->damaged)
			text = internf("The debug info of %s is damaged, so some types are missing.",
				       name);
		if (!text && is_lacking)
			text = internf("Some code in %s has no debug info: it is assembly, is from a library that has none, or was merged by gcc, which -fno-ipa-icf prevents.",
				       name);
		if (text)
			note(text, arg);
		if (binary->types && binary->types->has_rust && !dso__kernel(file->dso))
			note(RUST_MERGES_FUNCTIONS, arg);
	}
}
