// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps call stacks in a path-compressed trie. Those with the same callers share them, and
 * only where a stack branches off does it take a search in the hash table.
 */
#include <stdlib.h>
#include "memloc/names/binary.h"
#include "memloc/names/call_stack.h"

/* The part of a stack that was new when it was first seen, the outermost call first. */
struct branch {
	struct key		key;
	struct call_stack	stacks[];
};

void call_stacks__init(struct call_stacks *stacks)
{
	*stacks = (struct call_stacks){};
	key_map__init(&stacks->branches);
}

void call_stacks__exit(struct call_stacks *stacks)
{
	key_map__free(&stacks->branches);
}

static struct key branch_key(const struct call_stack *caller, struct instruction call)
{
	const void *binary = instruction__binary(call);

	return *KEY((uintptr_t)caller, (uintptr_t)binary, call.addr);
}

static const struct call_stack *call_stacks__find(struct call_stacks *stacks,
						  const struct call_stack *caller,
						  struct instruction call)
{
	const struct branch *branch;
	struct key key;

	if (caller && caller->has_callee && caller[1].code.addr == call.addr &&
	    instruction__binary(caller[1].code) == instruction__binary(call))
		return &caller[1];
	key = branch_key(caller, call);
	branch = key_map__find(&stacks->branches, &key);
	return branch ? branch->stacks : NULL;
}

/* Adds the @nr instructions of @code, the innermost first, below @caller. */
static const struct call_stack *call_stacks__add(struct call_stacks *stacks,
						 const struct call_stack *caller,
						 const struct instruction *code, size_t nr)
{
	struct branch *branch = malloc(sizeof(*branch) + nr * sizeof(*branch->stacks));

	if (!branch)
		return NULL;
	branch->key = branch_key(caller, code[nr - 1]);
	if (hashmap__add(&stacks->branches, &branch->key, branch)) {
		free(branch);
		return NULL;
	}
	stacks->nr += nr;
	for (struct call_stack *stack = branch->stacks; nr--; caller = stack++)
		*stack = (struct call_stack){ caller, code[nr], caller ? caller->depth + 1 : 1,
					      nr };
	return caller;
}

const struct call_stack *call_stacks__findnew(struct call_stacks *stacks,
					      const struct instruction *code, size_t nr)
{
	const struct call_stack *known = NULL, *next;
	size_t left = nr;

	for (; left && (next = call_stacks__find(stacks, known, code[left - 1])); left--)
		known = next;
	if (!left)
		return known;
	if (!stacks->room || stacks->nr + left <= stacks->room || nr <= SHORTENED_DEPTH)
		return call_stacks__add(stacks, known, code, left);
	stacks->nr_shortened++;
	return call_stacks__findnew(stacks, code, SHORTENED_DEPTH);
}
