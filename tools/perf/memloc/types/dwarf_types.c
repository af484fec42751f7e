// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a struct type from a DIE. Members and the targets of pointers are read
 * only when asked for: from one class, nearly all types of a program are in reach.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include "memloc/model/number_map.h"
#include "memloc/names/die.h"
#include "memloc/names/intern.h"
#include "memloc/types/dwarf_types.h"
#include "memloc/types/pointer_name.h"
#include "memloc/types/standard.h"

/* Newer than some versions of dwarf.h. */
#define DW_LANG_FORTRAN_18	0x2d
#define DW_LANG_FORTRAN_23	0x43

#define MAX_DIMENSIONS	8
#define MAX_VIRTUAL_BASES 4
#define MAX_ALIGNMENT	SZ_2M

struct dwarf_type {
	struct type		type;
	struct dwarf_types	*types;
	Dwarf_Die		die;
};

static struct type *read_type(struct dwarf_types *types, Dwarf_Die *die, int depth);

bool dwarf_types__init(struct dwarf_types *types, struct debug_file *file,
		       struct type_table *table)
{
	*types = (struct dwarf_types){ .table = table, .file = file,
				       .catalog = catalog__new(file, table) };
	number_map__init(&types->by_die);
	return types->catalog;
}

void dwarf_types__exit(struct dwarf_types *types)
{
	catalog__delete(types->catalog);
	hashmap__clear(&types->by_die);
}

/* A constant attribute. One that is missing, computed or absurd gives @otherwise. */
static s64 die_number(Dwarf_Die *die, unsigned int name, s64 otherwise)
{
	Dwarf_Attribute attr;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(die, name, &attr), &number) || number >= TYPE_MAX_SIZE)
		return otherwise;
	return number;
}

static u32 die_alignment(Dwarf_Die *die)
{
	s64 align = die_number(die, DW_AT_alignment, 0);

	return align <= MAX_ALIGNMENT && is_power_of_2(align) ? align : 0;
}

enum language dwarf_types__language(struct dwarf_types *types, Dwarf_Die *die)
{
	switch (die__language(die)) {
	case -1:
		return types->language;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return LANGUAGE_CXX;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
	case DW_LANG_FORTRAN_18:
	case DW_LANG_FORTRAN_23:
		return LANGUAGE_FORTRAN;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	case DW_LANG_Go:
		return LANGUAGE_GO;
	default:
		return LANGUAGE_C;
	}
}

static struct type *read_type_of(struct dwarf_types *types, Dwarf_Die *die, int depth)
{
	Dwarf_Attribute attr;
	Dwarf_Die type;

	if (!dwarf_attr_integrate(die, DW_AT_type, &attr))
		return &type_void;
	if (dwarf_formref_die(&attr, &type))
		return read_type(types, &type, depth + 1);
	types->file->damaged = true;
	return &type_void;
}

struct type *dwarf_types__of(struct dwarf_types *types, Dwarf_Die *die)
{
	return read_type_of(types, die, 0);
}

static void complete_target(struct type *type)
{
	struct dwarf_type *from = container_of(type, struct dwarf_type, type);

	type->target = dwarf_types__of(from->types, &from->die);
}

static bool read_member(struct dwarf_types *types, Dwarf_Die *die, struct type_member *member)
{
	s64 bits = die_number(die, DW_AT_bit_size, 0), first_bit;
	Dwarf_Attribute attr;
	Dwarf_Sword from_top;

	*member = (struct type_member){
		.name = dwarf_diename(die),
		.type = dwarf_types__of(types, die),
		.align = die_alignment(die),
		.is_base = dwarf_tag(die) == DW_TAG_inheritance,
		.is_virtual = die_number(die, DW_AT_virtuality, 0),
		.is_hidden = dwarf_hasattr(die, DW_AT_artificial),
	};
	member->size = member->type->size;
	if (member->is_virtual)
		return true;
	/* A static member has no offset. */
	member->offset = dwarf_hasattr(die, DW_AT_data_member_location) ?
			 die_number(die, DW_AT_data_member_location, -1) : 0;
	if (member->offset < 0 || dwarf_hasattr(die, DW_AT_declaration) || bits > 128)
		return false;
	if (member->is_hidden)
		member->name = member->type->language == LANGUAGE_RUST ? "(tag)" : "(vtable)";
	if (!bits)
		return true;

	first_bit = die_number(die, DW_AT_data_bit_offset, member->offset * 8);
	/* Before DWARF 5, bits are counted from the top of a storage unit. */
	if (!dwarf_formsdata(dwarf_attr(die, DW_AT_bit_offset, &attr), &from_top))
		first_bit += die_number(die, DW_AT_byte_size, member->size) * 8 -
			     (s8)from_top - bits;
	member->offset = first_bit / 8;
	member->first_bit = first_bit % 8;
	member->bits = bits;
	member->size = (first_bit % 8 + bits + 7) / 8;
	return first_bit >= 0;
}

/* Until @type has its arrays, this only counts. */
static void read_children(struct dwarf_types *types, struct type *type, Dwarf_Die *parent,
			  int depth)
{
	Dwarf_Die die;

	if (depth > 2)
		return;
	die__for_each_child(parent, die) {
		switch (dwarf_tag(&die)) {
		case DW_TAG_member:
		case DW_TAG_inheritance:
			if (!type->members ||
			    read_member(types, &die, &type->members[type->nr_members]))
				type->nr_members++;
			break;
		case DW_TAG_variant_part:
			type->kind = TYPE_UNION;
			fallthrough;
		case DW_TAG_variant:
			read_children(types, type, &die, depth + 1);
			break;
		case DW_TAG_template_type_parameter:
		case DW_TAG_typedef:
			if (!type->is_library)
				break;
			if (type->related)
				type->related[type->nr_related] = dwarf_types__of(types, &die);
			type->nr_related++;
			break;
		default:
			break;
		}
	}
}

static int member__cmp(const void *a, const void *b)
{
	const struct type_member *x = a, *y = b;

	if (x->offset != y->offset)
		return x->offset < y->offset ? -1 : 1;
	return x->first_bit - y->first_bit ?: (x->size > y->size) - (x->size < y->size);
}

static void add_virtual_base(struct type **bases, int *nr, struct type *base)
{
	for (int i = 0; i < *nr; i++) {
		if (bases[i] == base)
			return;
	}
	if (*nr < MAX_VIRTUAL_BASES && !type__is_empty(base))
		bases[(*nr)++] = base;
}

/*
 * DWARF only says how to find a virtual base through the vtable. The Itanium C++ ABI puts
 * each once after all other members, in the order of the inheritance graph.
 */
static void place_virtual_bases(struct type *type)
{
	struct type_member *own = type->members, *end = own + type->nr_members;
	struct type *bases[MAX_VIRTUAL_BASES];
	s64 at = 0, align = sizeof(u64);
	int nr = 0;

	for (struct type_member *member = type->members; member < end; member++) {
		struct type *base = member->type;

		if (member->is_virtual)
			add_virtual_base(bases, &nr, base);
		if (member->is_base && base->kind == TYPE_STRUCT && !base->is_library &&
		    type__complete(base)->base_size) {
			member->size = base->base_size;
			type__for_each_member(base, inherited) {
				if (inherited->is_virtual)
					add_virtual_base(bases, &nr, inherited->type);
			}
		}
		if (!member->is_virtual) {
			at = max(at, member->offset + member->size);
			*own++ = *member;
		}
	}
	type->nr_members = own - type->members;
	if (!nr)
		return;

	type->base_size = at;
	for (int i = 0; i < nr; i++) {
		s64 size = type__complete(bases[i])->base_size ?: bases[i]->size;

		at = roundup(at, type__alignment(bases[i]));
		align = max_t(s64, align, type__alignment(bases[i]));
		own[i] = (struct type_member){ NULL, bases[i], at, size, .is_base = true,
					       .is_virtual = true };
		at += size;
	}
	/* The ABI has more rules than these. If the size shows that, the bytes stay unnamed. */
	if (roundup(at, align) != type->size) {
		own[0] = (struct type_member){ "(virtual bases)", &type_void, type->base_size,
					       type->size - type->base_size, .is_hidden = true };
		nr = type->size > type->base_size;
	}
	type->nr_members += nr;
}

static void complete_struct(struct type *type)
{
	struct dwarf_type *from = container_of(type, struct dwarf_type, type);
	struct type_member *end;

	read_children(from->types, type, &from->die, 0);
	type->nr_members += type->language == LANGUAGE_CXX ? MAX_VIRTUAL_BASES : 0;
	type->members = type_table__alloc(type->table, type->nr_members * sizeof(*type->members));
	type->related = type_table__alloc(type->table, type->nr_related * sizeof(*type->related));
	type->nr_members = 0;
	type->nr_related = 0;
	if (!type->members || !type->related)
		return;
	read_children(from->types, type, &from->die, 0);
	place_virtual_bases(type);
	/* Rust lists them in the order of the source, and lays them out in another. */
	if (type->kind == TYPE_STRUCT)
		qsort(type->members, type->nr_members, sizeof(*type->members), member__cmp);

	/* A member whose class is only declared here reaches up to the next one. */
	end = type->members + type->nr_members;
	for (struct type_member *member = type->members; member < end; member++) {
		struct type_member *next = member + 1;

		while (next < end && next->offset <= member->offset)
			next++;
		if (member->type->kind == TYPE_OPAQUE && member->offset < type->size)
			member->size = (next < end ? next->offset : type->size) - member->offset;
	}
	standard__open_storage(type);
}

/* C++ compilers describe a class only in the unit that has its vtable or constructor. */
static void complete_declaration(struct type *type)
{
	struct dwarf_type *from = container_of(type, struct dwarf_type, type);

	if (!catalog__definition(from->types->catalog, type->name, &from->die))
		return;
	type->kind = dwarf_tag(&from->die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
	type->size = die_number(&from->die, DW_AT_byte_size, 0);
	type->align = die_alignment(&from->die);
	type->canonical = NULL;
	complete_struct(type);
}

static void read_struct(struct dwarf_type *from, enum type_kind kind)
{
	struct type *type = &from->type;

	if (type->language == LANGUAGE_CXX || type->language == LANGUAGE_RUST)
		type->name = catalog__full_name(from->types->catalog, &from->die);
	if (!type->name)
		type->line = die_number(&from->die, DW_AT_decl_line, 0);
	type->is_library = standard__owns(type->name, type->language);

	if (!dwarf_hasattr(&from->die, DW_AT_declaration)) {
		type->kind = kind;
		type->complete = complete_struct;
	} else if (type->name && type->language == LANGUAGE_CXX && !type->is_library) {
		type->complete = complete_declaration;
	}
}

/* An allocatable or assumed-shape array is a descriptor, which starts with the data's address. */
static void read_descriptor(struct type *type, struct type *element, int rank)
{
	type->members = type_table__alloc(type->table, sizeof(*type->members));
	if (!type->members)
		return;
	type->kind = TYPE_STRUCT;
	type->is_library = true;
	type->name = internf("%s(%.*s)", type__name(element), 2 * rank - 1, ":,:,:,:,:,:,:,:");
	/* gfortran's has five words, and three for each dimension. */
	type->size = (5 + 3 * rank) * sizeof(u64);
	type->members[type->nr_members++] = (struct type_member){
		.type = type__pointer_to(element),
		.size = sizeof(u64),
	};
}

static void read_array(struct dwarf_type *from, int depth)
{
	struct type *element = read_type_of(from->types, &from->die, depth), *array;
	s64 counts[MAX_DIMENSIONS] = {};
	Dwarf_Die range;
	int nr = 0, first = from->type.language == LANGUAGE_FORTRAN;

	for (int end = dwarf_child(&from->die, &range); !end && nr < MAX_DIMENSIONS;
	     end = dwarf_siblingof(&range, &range))
		counts[nr++] = die_number(&range, DW_AT_count,
					  die_number(&range, DW_AT_upper_bound, first - 1) + 1 -
					  die_number(&range, DW_AT_lower_bound, first));
	if (element->kind == TYPE_OPAQUE)
		type__complete(element);
	if (dwarf_hasattr(&from->die, DW_AT_data_location)) {
		read_descriptor(&from->type, element, max(nr, 1));
		return;
	}

	for (nr = max(nr, 1); nr--; element = array) {
		array = nr ? type_table__alloc(from->type.table, sizeof(*array)) : &from->type;
		if (!array)
			return;
		array->table = from->type.table;
		array->kind = TYPE_ARRAY;
		array->language = from->type.language;
		array->target = element;
		if (counts[nr] > 0 && element->size < TYPE_MAX_SIZE / counts[nr])
			array->size = counts[nr] * element->size;
	}
}

static struct type *read_new_type(struct dwarf_types *types, Dwarf_Die *die, int depth)
{
	struct dwarf_type *from = type_table__alloc(types->table, sizeof(*from));
	struct type *type = &from->type;

	if (!from)
		return &type_void;
	from->types = types;
	from->die = *die;
	type->table = types->table;
	type->language = dwarf_types__language(types, die);
	type->name = dwarf_diename(die);
	type->size = die_number(die, DW_AT_byte_size, 0);
	type->align = die_alignment(die);

	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		type->kind = die_number(die, DW_AT_encoding, 0) == DW_ATE_float ? TYPE_FLOAT :
										  TYPE_INTEGER;
		break;
	case DW_TAG_enumeration_type:
		type->kind = TYPE_INTEGER;
		type->name = type->name ?: "enum";
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type->kind = TYPE_POINTER;
		type->size = sizeof(u64);
		type->complete = complete_target;
		break;
	case DW_TAG_subroutine_type:
		type->kind = TYPE_FUNCTION;
		type->complete = complete_target;
		/* In Go this is no code, but a pointer to a closure. */
		if (type->language == LANGUAGE_GO) {
			type->kind = TYPE_POINTER;
			type->size = sizeof(u64);
			type->complete = NULL;
		}
		break;
	case DW_TAG_array_type:
		read_array(from, depth);
		break;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
		read_struct(from, TYPE_STRUCT);
		break;
	case DW_TAG_union_type:
		read_struct(from, TYPE_UNION);
		break;
	case DW_TAG_string_type:
		type->name = internf("character(%" PRId64 ")", type->size);
		break;
	case DW_TAG_ptr_to_member_type:
	case DW_TAG_unspecified_type:
		break;
	default:
		types->file->damaged |= type->language != LANGUAGE_C || dwarf_tag(die) <= 0;
		break;
	}
	if (type__is_scalar(type) && !type->size)
		type->kind = TYPE_OPAQUE;
	return type;
}

static struct type *read_type(struct dwarf_types *types, Dwarf_Die *die, int depth)
{
	Dwarf_Die defined;
	struct type *type;

	if (hashmap__find(&types->by_die, die->addr, &type))
		return type;
	if (depth > 2 * TYPE_MAX_DEPTH) {
		types->file->damaged = true;
		return &type_void;
	}

	switch (dwarf_tag(die)) {
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		type = read_type_of(types, die, depth);
		break;
	case DW_TAG_typedef:
		type = read_type_of(types, die, depth);
		standard__name_by_typedef(type, dwarf_diename(die));
		break;
	default:
		if (die__follow(die, DW_AT_signature, &defined))
			type = read_type(types, &defined, depth + 1);
		else
			type = read_new_type(types, die, depth);
	}
	hashmap__add(&types->by_die, die->addr, type);
	return type;
}

struct typed_offset dwarf_types__global(struct dwarf_types *types, u64 address, bool search)
{
	struct typed_offset pos = { &type_void, .is_single = true };
	Dwarf_Die variable;
	u64 start;

	if (!catalog__variable(types->catalog, address, search, &variable, &start) ||
	    address - start >= TYPE_MAX_SIZE)
		return pos;
	pos.type = dwarf_types__of(types, &variable);
	pos.offset = address - start;
	pos.name = pointer_name__new(dwarf_diename(&variable), pos.type, /*depth=*/-1);
	return pos;
}
