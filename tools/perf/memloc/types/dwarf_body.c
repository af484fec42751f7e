// SPDX-License-Identifier: GPL-2.0
/*
 * Collects what DWARF says about a function: where its variables are, those of
 * the functions inlined into it too, and what its calls return.
 */
#include <gelf.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/names/die.h"
#include "memloc/names/library.h"
#include "memloc/types/dwarf_body.h"
#include "memloc/types/field.h"
#include "memloc/types/pointer_name.h"

#define MAX_NESTING	256
#define MAX_RANGES	256
#define NO_REGISTER	(-1)

static const u8 dwarf_registers[NR_GPRS] = ABI_DWARF_REGISTERS;

struct body_reader {
	struct body		*body;
	struct dwarf_types	*types;
	int			frame_base;	/* the register that DW_OP_fbreg counts from */
};

/* A variable, or a piece of one, over the range of code in which it stays in one place. */
struct piece {
	struct typed_offset	pos;
	s64			size;
	Dwarf_Die		*scope;	/* gives the range if @end is 0 */
	Dwarf_Addr		start, end;
};

static int register_of(unsigned int atom, unsigned int first)
{
	return atom - first < NR_GPRS ? dwarf_registers[atom - first] : NO_REGISTER;
}

static void add_to_body(struct body_reader *reader, const struct piece *piece,
			const struct var_location *loc)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	if (piece->end) {
		body__add_location(reader->body, loc, piece->start, piece->end);
		return;
	}
	while ((at = dwarf_ranges(piece->scope, at, &base, &start, &end)) > 0)
		body__add_location(reader->body, loc, start, end);
}

/* The piece's value is that of @reg, plus @distance. */
static void add_value(struct body_reader *reader, const struct piece *piece, int reg, s64 distance)
{
	struct var_location loc = { .kind = distance ? LOCATION_NEARBY : LOCATION_POINTER,
				    .reg = reg };
	struct type *pointer, *target;
	struct member_path path;

	if (piece->size != sizeof(u64) || reg == REG_STACK || reg == REG_CFA ||
	    !path__find(&path, &piece->pos, sizeof(u64)))
		return;
	pointer = path__pointer(&path);
	target = pointer ? type__target(pointer) : &type_void;
	if (target == &type_void || type__is_empty(target))
		return;
	loc.pos = (struct typed_offset){
		.type = target,
		.offset = -distance,
		.is_single = distance && type__is_scalar(target),
		.name = pointer_name__follow(&piece->pos, &path),
	};
	add_to_body(reader, piece, &loc);
}

static struct type *element_of(struct type *type)
{
	for (int depth = 0; type->kind == TYPE_ARRAY && depth < TYPE_MAX_DEPTH; depth++)
		type = type__target(type);
	return type;
}

/* The piece lies in memory, at @distance from where @reg points. */
static void add_memory(struct body_reader *reader, const struct piece *piece, int reg, s64 distance)
{
	struct var_location loc = {
		.kind = LOCATION_MEMORY,
		.reg = reg,
		.pos = piece->pos,
		.offset = distance,
		.size = piece->size,
	};

	if (reg == REG_CFA || reg == REG_STACK || reg == REG_FRAME)
		add_to_body(reader, piece, &loc);

	/* Fortran passes an array by the address of its first element. */
	if (piece->pos.type->kind == TYPE_ARRAY && reg != REG_CFA && reg != REG_STACK &&
	    reader->body->language == LANGUAGE_FORTRAN && !distance) {
		loc.kind = LOCATION_POINTER;
		loc.pos = (struct typed_offset){ .type = element_of(piece->pos.type) };
		add_to_body(reader, piece, &loc);
	}

	/* Such as an argument that is passed by a hidden pointer. */
	if (reg != REG_CFA && reg != REG_STACK && reg != reader->frame_base &&
	    type__has_members(piece->pos.type) && piece->size == piece->pos.type->size) {
		loc.kind = LOCATION_NEARBY;
		loc.pos.offset -= distance;
		add_to_body(reader, piece, &loc);
	}
}

/* The address of the piece lies there, as that of a Fortran argument does on the stack. */
static void add_reference(struct body_reader *reader, struct piece piece, int reg, s64 distance)
{
	if (piece.pos.offset)
		return;
	piece.pos.type = type__pointer_to(element_of(piece.pos.type));
	piece.size = sizeof(u64);
	add_memory(reader, &piece, reg, distance);
}

static bool is_constant(const Dwarf_Op *op)
{
	return op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts;
}

static void add_piece(struct body_reader *reader, const struct piece *piece, const Dwarf_Op *op,
		      const Dwarf_Op *end)
{
	int reg = register_of(op->atom, DW_OP_reg0);
	u64 distance = op->number;

	if (reg != NO_REGISTER && op + 1 == end) {
		add_value(reader, piece, reg, 0);
		return;
	}
	if (op->atom == DW_OP_call_frame_cfa) {
		reg = REG_CFA;
		distance = 0;
	} else {
		reg = op->atom == DW_OP_fbreg ? reader->frame_base :
						register_of(op->atom, DW_OP_breg0);
	}
	for (op++; op < end; op++) {
		if (op->atom == DW_OP_plus_uconst)
			distance += op->number;
		else if (is_constant(op) && op + 1 < end && op[1].atom == DW_OP_minus)
			distance -= op++->number;
		else
			break;
	}

	if (reg == NO_REGISTER || distance + TYPE_MAX_SIZE > 2 * TYPE_MAX_SIZE)
		return;
	if (op == end)
		add_memory(reader, piece, reg, distance);
	else if (op->atom == DW_OP_deref && op + 1 == end)
		add_reference(reader, *piece, reg, distance);
	else if (op->atom == DW_OP_stack_value && op + 1 == end)
		add_value(reader, piece, reg, distance);
}

static void add_location(struct body_reader *reader, struct piece piece, const Dwarf_Op *ops,
			 size_t nr)
{
	const Dwarf_Op *first = ops;

	for (const Dwarf_Op *op = ops; op < ops + nr; op++) {
		if (op->atom == DW_OP_bit_piece ||
		    (op->atom == DW_OP_piece && op->number > UINT32_MAX))
			return;
		if (op->atom != DW_OP_piece)
			continue;
		piece.size = op->number;
		if (op > first)
			add_piece(reader, &piece, first, op);
		piece.pos.offset += piece.size;
		first = op + 1;
	}
	if (first == ops && nr)
		add_piece(reader, &piece, ops, ops + nr);
}

static void add_variable(struct body_reader *reader, Dwarf_Die *variable, Dwarf_Die *scope,
			 int depth)
{
	struct piece piece = { .scope = scope, .pos.is_single = true };
	Dwarf_Attribute location;
	Dwarf_Addr base;
	ptrdiff_t at = 0;
	Dwarf_Op *ops;
	size_t nr;

	if (!dwarf_attr(variable, DW_AT_location, &location))
		return;
	piece.pos.type = dwarf_types__of(reader->types, variable);
	piece.size = piece.pos.type->size;
	if (!piece.size && piece.pos.type->kind != TYPE_ARRAY)
		return;
	piece.pos.name = pointer_name__new(dwarf_diename(variable), piece.pos.type, depth);
	if (piece.pos.name && is_library_path(die__file(variable, DW_AT_decl_file) ?: ""))
		piece.pos.name = NULL;

	/* This also stops at an operator that libdw does not know, which is no damage. */
	while ((at = dwarf_getlocations(&location, at, &base, &piece.start, &piece.end, &ops,
					&nr)) > 0) {
		if (piece.end == (Dwarf_Addr)-1)
			piece.end = 0;
		else if (piece.start >= piece.end)
			continue;
		add_location(reader, piece, ops, nr);
	}
}

/* Go lists results as parameters with a flag. The first one is returned in rax. */
static struct type *go_result(struct dwarf_types *types, Dwarf_Die *callee)
{
	Dwarf_Attribute attr;
	Dwarf_Die die;
	bool is_result;

	die__for_each_child(callee, die) {
		if (!dwarf_formflag(dwarf_attr_integrate(&die, DW_AT_variable_parameter, &attr),
				    &is_result) && is_result)
			return dwarf_types__of(types, &die);
	}
	return &type_void;
}

static void add_callee(struct body_reader *reader, struct cfg_node *call, Dwarf_Die *callee)
{
	struct insn_notes *notes = body__notes(reader->body, call);
	const char *name = dwarf_diename(callee) ?: "";

	if (dwarf_hasattr_integrate(callee, DW_AT_noreturn))
		call->flow = FLOW_AWAY;
	if (reader->body->language != LANGUAGE_GO) {
		notes->result = dwarf_types__of(reader->types, callee);
		return;
	}
	notes->result = go_result(reader->types, callee);
	notes->keeps_registers = strstarts(name, "runtime.gcWriteBarrier") ||
				 strstarts(name, "runtime.duff");
	notes->finds_element = strstarts(name, "runtime.mapaccess") ||
			       strstarts(name, "runtime.mapassign");
	notes->starts_iteration = !strcmp(name, "runtime.mapIterStart") ||
				  !strcmp(name, "runtime.mapiterinit");
	if (strstarts(name, "runtime.panic") || strstarts(name, "runtime.morestack") ||
	    !strcmp(name, "runtime.gopanic") || !strcmp(name, "runtime.throw"))
		call->flow = FLOW_AWAY;
}

static void add_call_site(struct body_reader *reader, Dwarf_Die *site)
{
	struct cfg_node *nodes = reader->body->cfg->nodes;
	Dwarf_Attribute attr;
	Dwarf_Addr after;
	Dwarf_Die callee;
	u32 i;

	if (dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &attr) ?:
			   dwarf_attr(site, DW_AT_low_pc, &attr), &after) ||
	    !(die__follow(site, DW_AT_call_origin, &callee) ||
	      die__follow(site, DW_AT_abstract_origin, &callee)))
		return;
	i = cfg__index(reader->body->cfg, after);
	if (i-- && nodes[i].flow == FLOW_CALL && nodes[i].ip + nodes[i].length == after)
		add_callee(reader, &nodes[i], &callee);
}

static void add_scope(struct body_reader *reader, Dwarf_Die *parent, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;
	int status;

	if (dwarf_hasattr(parent, DW_AT_ranges) || dwarf_hasattr(parent, DW_AT_high_pc))
		scope = parent;
	for (status = depth > MAX_NESTING ? -1 : dwarf_child(parent, &die);
	     !status && !reader->body->failed; status = dwarf_siblingof(&die, &die)) {
		switch (dwarf_tag(&die)) {
		case DW_TAG_variable:
		case DW_TAG_formal_parameter:
			add_variable(reader, &die, scope, depth);
			break;
		case DW_TAG_inlined_subroutine:
		case DW_TAG_lexical_block:
		case DW_TAG_GNU_formal_parameter_pack:
			add_scope(reader, &die, scope, depth + 1);
			break;
		case DW_TAG_call_site:
		case DW_TAG_GNU_call_site:
			add_call_site(reader, &die);
			break;
		default:
			break;
		}
	}
	if (status < 0)
		reader->types->file->damaged = true;
}

/* Without call sites, callees are looked up if that reads no other unit. Go has few units. */
static void add_other_calls(struct body_reader *reader)
{
	struct debug_file *file = reader->types->file;
	struct body *body = reader->body;
	Dwarf_Die own, unit, callee;

	if (!debug_file__unit(file, body->entry, &own))
		return;
	for (struct cfg_node *call = body->cfg->nodes; call->length; call++) {
		if (call->flow == FLOW_CALL && call->is_direct &&
		    !body__notes(body, call)->result &&
		    debug_file__unit(file, cfg_node__target(call), &unit) &&
		    (unit.addr == own.addr || body->language == LANGUAGE_GO) &&
		    debug_file__function(file, cfg_node__target(call), &callee))
			add_callee(reader, call, &callee);
	}
}

static int frame_base(Dwarf_Die *function)
{
	Dwarf_Attribute attr;
	Dwarf_Op *op;
	size_t nr;

	if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attr), &op, &nr) || nr != 1)
		return NO_REGISTER;
	return op->atom == DW_OP_call_frame_cfa ? REG_CFA : register_of(op->atom, DW_OP_reg0);
}

static struct typed_offset find_global(void *context, u64 address)
{
	struct dwarf_types *types = context;

	/* A unit declares the variables that it uses, except in Go. */
	return dwarf_types__global(types, address, types->language == LANGUAGE_GO);
}

void dwarf_body__read(Dwarf_Die subprogram, struct dwarf_types *types, struct body *body)
{
	Dwarf_Die *function = &subprogram, origin;
	struct body_reader reader = { body, types, frame_base(function) };
	struct code_range ranges[MAX_RANGES] = {};
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;
	GElf_Ehdr header;
	size_t nr = 0;

	while (nr < MAX_RANGES && (at = dwarf_ranges(function, at, &base, &start, &end)) > 0)
		ranges[nr++] = (struct code_range){ .start = start, .size = end - start };
	/* The hot part comes first, though the cold one may lie below it. */
	body__init(body, debug_file__cfg(types->file, ranges, nr), ranges->start);
	body->failed |= !gelf_getehdr(types->file->elf, &header);
	if (body->failed)
		return;

	types->language = dwarf_types__language(types, function);
	body->language = types->language;
	body->is_absolute = header.e_type == ET_EXEC;
	body->global = find_global;
	body->context = types;
	catalog__read_unit(types->catalog, function);
	/* After LTO, the unit of the source file declares the globals that the code uses. */
	if (die__follow(function, DW_AT_abstract_origin, &origin))
		catalog__read_unit(types->catalog, &origin);
	add_scope(&reader, function, function, 0);
	add_other_calls(&reader);
}
