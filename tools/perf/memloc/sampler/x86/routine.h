/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROUTINE_H
#define __PERF_MEMLOC_ROUTINE_H

#include "memloc/sampler/x86/insn.h"

/* A direct jump or branch, by the offsets in its routine of its target and of itself. */
struct jump {
	u32 to, from;
};

/**
 * struct routine - A stretch of code, usually one function, and the ways through it.
 * @size: The length of the code, in bytes.
 * @nr_jumps: The length of @jumps.
 * @jumps: The jumps that stay within the routine, sorted by their targets.
 * @marks: For each byte, how control can reach an instruction that starts there.
 * @bytes: A copy of the code.
 */
struct routine {
	u32		size;
	u32		nr_jumps;
	struct jump	*jumps;
	u8		*marks;
	u8		bytes[];
};

/* In a list of predecessors: code outside the routine, or that cannot be trusted. */
#define ROUTINE_ELSEWHERE	((u32)-1)

/* @aligned says that the first byte is known to start an instruction. */
struct routine *routine__new(const u8 *bytes, u32 size, bool aligned);
void routine__delete(struct routine *routine);

/* Decodes the instruction at @offset, in a routine that is mapped at @base. */
bool routine__decode(const struct routine *routine, u64 base, u64 offset, struct x86_insn *insn);

/* Lists the instructions that can run right before @offset. Returns their number, or more. */
unsigned int routine__predecessors(const struct routine *routine, u32 offset, u32 *found,
				   unsigned int max);

#endif /* __PERF_MEMLOC_ROUTINE_H */
