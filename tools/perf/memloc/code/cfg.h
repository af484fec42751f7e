/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROUTINE_H
#define __PERF_MEMLOC_ROUTINE_H

#include "memloc/code/insn.h"

/* A direct jump or branch, by the offsets in its routine of its target and of itself. */
struct jump {
	u32 to, from;
};

enum reference_kind {
	REFERENCE_JUMP,		/* a direct jump leaves the routine for this offset */
	REFERENCE_BRANCH,	/* a conditional one does */
	REFERENCE_TARGET,	/* a jump table, or the unwinder, may leave it for this offset */
	REFERENCE_RELATIVE,	/* a lea takes the address of this offset */
	REFERENCE_ABSOLUTE,	/* an instruction holds this number, which may be an address */
};

/* A place that a routine names. An offset counts from its first byte, and can be negative. */
struct reference {
	enum reference_kind	kind;
	s64			value;
};

/**
 * struct routine - A stretch of code, usually one function, and the ways through it.
 * @size: The length of the code, in bytes.
 * @jumps_indirectly: It has a jump through a register or a table.
 * @open: Code that we do not see may jump to any of its instructions.
 * @nr_jumps: The length of @jumps.
 * @jumps: The direct jumps that stay within the routine, sorted by their targets.
 * @nr_references: The length of @references.
 * @allocated_references: How many there is room for.
 * @references: The other places that it names, which lead to more ways into it.
 * @marks: For each byte, how control can reach an instruction that starts there.
 * @bytes: A copy of the code.
 */
struct routine {
	u32			size;
	bool			jumps_indirectly;
	bool			open;
	u32			nr_jumps;
	struct jump		*jumps;
	size_t			nr_references;
	size_t			allocated_references;
	struct reference	*references;
	u8			*marks;
	u8			bytes[];
};

/* In a list of predecessors: code outside the routine, or that cannot be trusted. */
#define ROUTINE_ELSEWHERE	((u32)-1)

/* @aligned says that the first byte is known to start an instruction. */
struct routine *routine__new(const u8 *bytes, u32 size, bool aligned);
void routine__delete(struct routine *routine);

/* Decodes the instruction at @offset, in a routine that is mapped at @base. */
bool routine__decode(const struct routine *routine, u64 base, u64 offset, struct x86_insn *insn);
bool routine__starts_insn(const struct routine *routine, u64 offset);
/* Whether a jump goes back over the instruction at @offset. */
bool routine__in_loop(const struct routine *routine, u32 offset);

static inline bool reference__is_way_out(const struct reference *reference)
{
	return reference->kind != REFERENCE_RELATIVE && reference->kind != REFERENCE_ABSOLUTE;
}

/* Notes that control can come to @offset from elsewhere. Returns whether that is news. */
bool routine__add_entry(struct routine *routine, u64 offset);
/* Notes that the routine may go to @offset, in itself or outside, with no direct jump. */
void routine__add_target(struct routine *routine, s64 offset);

/* Lists the instructions that can run right before @offset. Returns their number, or more. */
unsigned int routine__predecessors(const struct routine *routine, u32 offset, u32 *found,
				   unsigned int max);
/* Whether no instruction in the page of the one at @offset is known to lead to it. */
bool routine__enters_page(const struct routine *routine, u64 base, u32 offset);

#endif /* __PERF_MEMLOC_ROUTINE_H */
