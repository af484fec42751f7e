/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CALL_STACK_H
#define __PERF_MEMLOC_CALL_STACK_H

#include "memloc/model/key.h"
#include "memloc/model/place.h"

/**
 * struct call_stack - An instruction, and the calls that led to it.
 * @caller: The rest of the stack, or NULL if this is the outermost that is known.
 * @code: The instruction. In a caller, it is the last byte of the call.
 * @depth: How many instructions the stack has, counting this one.
 * @has_callee: Whether the next one in memory is a stack that has this one as its @caller.
 *
 * Equal stacks are one pointer, also in two processes. instruction__frames() gives
 * the functions and lines of each instruction.
 */
struct call_stack {
	const struct call_stack	*caller;
	struct instruction	code;
	u32			depth;
	bool			has_callee;
};

/* So many instructions are left of a stack that finds no room. */
#define SHORTENED_DEPTH	4

/**
 * struct call_stacks - All the stacks of a recording.
 * @branches: The runs of stacks that were made together, by the first of each.
 * @nr: How many stacks there are.
 * @room: Once there are that many, a new one keeps only its innermost calls. 0: never.
 *	Recursion can give each sample a stack of its own, but the code has only so many short ones.
 * @nr_shortened: How many times that has happened.
 */
struct call_stacks {
	struct hashmap	branches;
	u64		nr, room, nr_shortened;
};

void call_stacks__init(struct call_stacks *stacks);
void call_stacks__exit(struct call_stacks *stacks);

/* The stack of @nr instructions, the innermost first. NULL if memory runs out, or for none. */
const struct call_stack *call_stacks__findnew(struct call_stacks *stacks,
					      const struct instruction *code, size_t nr);

#endif /* __PERF_MEMLOC_CALL_STACK_H */
