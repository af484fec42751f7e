/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BODY_H
#define __PERF_MEMLOC_BODY_H

#include "memloc/code/cfg.h"
#include "memloc/types/abstract_value.h"

/* DWARF's canonical frame address: the stack pointer before the call. */
#define REG_CFA		(REG_NONE + 1)

enum location_kind {
	LOCATION_POINTER,	/* a variable in the register points to the typed offset */
	LOCATION_NEARBY,	/* the register is a constant away from a variable or its target */
	LOCATION_MEMORY,	/* the typed offset lies at a distance from the register */
};

/**
 * struct var_location - What the debug info says of a register while a variable lives.
 * @kind: How @pos relates to the register.
 * @reg: The register. For LOCATION_MEMORY it may be REG_CFA.
 * @pos: A position in a typed object.
 * @offset: For LOCATION_MEMORY, the distance of @pos from the register.
 * @size: For LOCATION_MEMORY, how many bytes of the object lie there.
 */
struct var_location {
	enum location_kind	kind;
	u8			reg;
	struct typed_offset	pos;
	s64			offset, size;
};

/**
 * struct insn_notes - What the debug info says of one instruction.
 * @result: For a call, what the callee returns, if that is known.
 * @locations: The first of its links to the locations that hold before it, or 0.
 * @keeps_registers: It calls a helper of Go's runtime that saves them all.
 * @finds_element: It calls one that returns a pointer to an element of a map.
 * @starts_iteration: It calls one that sets up an iterator over a map.
 */
struct insn_notes {
	struct type	*result;
	u32		locations;
	bool		keeps_registers, finds_element, starts_iteration;
};

struct location_link {
	u32 location, next;
};

/**
 * struct body - A function's code, and what the debug info says about it.
 * @cfg: The code of all its parts.
 * @notes: One for each node of @cfg.
 * @entry: The address that callers go to.
 * @language: Go passes results and saves registers in its own way.
 * @locations: Where its variables are.
 * @nr_locations: Their number.
 * @links: Lists of those, one for each instruction. Entry 0 is unused.
 * @nr_links: Their number.
 * @allocated_locations: The room in @locations.
 * @allocated_links: The room in @links.
 * @passed: What all its callers have in the registers, where that is known to be a pointer.
 * @is_absolute: The code is not position-independent, so a constant can be an address.
 * @global: Finds the variable that holds an address. Its type is &type_void if there is none.
 * @context: For @global.
 * @failed: Memory ran out, or the function is beyond our limits.
 */
struct body {
	struct cfg		*cfg;
	struct insn_notes	*notes;
	u64			entry;
	enum language		language;
	struct var_location	*locations;
	u32			nr_locations;
	struct location_link	*links;
	u32			nr_links;
	size_t			allocated_locations, allocated_links;
	struct absval		passed[NR_GPRS];
	bool			is_absolute;
	struct typed_offset	(*global)(void *context, u64 address);
	void			*context;
	bool			failed;
};

/* The body takes over @cfg, which may be NULL. */
void body__init(struct body *body, struct cfg *cfg, u64 entry);
/* @loc holds before each instruction in [@start, @end). */
void body__add_location(struct body *body, const struct var_location *loc, u64 start, u64 end);
void body__exit(struct body *body);

static inline struct insn_notes *body__notes(const struct body *body, const struct cfg_node *node)
{
	return &body->notes[node - body->cfg->nodes];
}

#define body__for_each_location(body, node, item)				\
	for (u32 link = body__notes(body, node)->locations;			\
	     link && (item = &(body)->locations[(body)->links[link].location]);	\
	     link = (body)->links[link].next)

#endif /* __PERF_MEMLOC_BODY_H */
