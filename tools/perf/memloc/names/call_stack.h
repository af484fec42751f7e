/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CALL_STACK_H
#define __PERF_MEMLOC_CALL_STACK_H

#include "memloc/model/key.h"
#include "memloc/model/place.h"

/**
 * struct call_stack - An instruction, and the calls that led to it.
 * @key: What it is found by.
 * @caller: The rest of the stack, or NULL if this is the outermost that is known.
 * @code: The instruction. In a caller, it is the last byte of the call.
 * @depth: How many instructions the stack has, counting this one.
 *
 * Equal stacks are one pointer, also in two processes. instruction__frames() gives
 * the functions and lines of each instruction.
 */
struct call_stack {
	struct key		key;
	const struct call_stack	*caller;
	struct instruction	code;
	u32			depth;
};

/* All the stacks of a recording. */
struct call_stacks {
	struct hashmap	by_key;
};

void call_stacks__init(struct call_stacks *stacks);
void call_stacks__exit(struct call_stacks *stacks);

/* The stack of @nr instructions, the innermost first. NULL if memory runs out, or for none. */
const struct call_stack *call_stacks__findnew(struct call_stacks *stacks,
					      const struct instruction *code, size_t nr);

#endif /* __PERF_MEMLOC_CALL_STACK_H */
