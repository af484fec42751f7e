// SPDX-License-Identifier: GPL-2.0
/* Keeps call stacks as a tree, so that those with the same callers share them. */
#include <stdlib.h>
#include "memloc/names/binary.h"
#include "memloc/names/call_stack.h"

void call_stacks__init(struct call_stacks *stacks)
{
	*stacks = (struct call_stacks){};
	key_map__init(&stacks->by_key);
}

void call_stacks__exit(struct call_stacks *stacks)
{
	key_map__free(&stacks->by_key);
}

const struct call_stack *call_stacks__findnew(struct call_stacks *stacks,
					      const struct instruction *code, size_t nr)
{
	const struct call_stack *caller = NULL;

	for (u32 depth = 1; depth <= nr; depth++) {
		struct instruction call = code[nr - depth];
		const void *binary = instruction__binary(call);
		const struct key *key = KEY((uintptr_t)caller, (uintptr_t)binary, call.addr);
		struct call_stack *stack = key_map__find(&stacks->by_key, key);

		if (!stack && stacks->room && stacks->by_key.sz >= stacks->room &&
		    nr > SHORTENED_DEPTH) {
			stacks->nr_shortened++;
			return call_stacks__findnew(stacks, code, SHORTENED_DEPTH);
		}
		if (!stack) {
			stack = malloc(sizeof(*stack));
			if (!stack)
				return NULL;
			*stack = (struct call_stack){ *key, caller, call, depth };
			if (hashmap__add(&stacks->by_key, &stack->key, stack)) {
				free(stack);
				return NULL;
			}
		}
		caller = stack;
	}
	return caller;
}
