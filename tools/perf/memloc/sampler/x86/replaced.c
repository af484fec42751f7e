// SPDX-License-Identifier: GPL-2.0
/*
 * "a[i] = copy(a[i]->x)" replaces a pointer right after its use. Read again later, it
 * leads to the copy, which passes every check. So this looks for the store in the code.
 *
 * One address can be written in many ways. Two are taken to be the same if they are
 * equal for arbitrary registers.
 */
#include <string.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/sampler/x86/replaced.h"

#define MAX_AHEAD	24

/* A load from @watched sets @hit. */
struct made_up_memory {
	u64	watched;
	bool	hit;
};

/* Small enough to be the same in 32 bits, with or without a sign. */
static u64 made_up(u64 seed)
{
	return hash_64(hash_64(seed + 1, 32), 30);
}

static bool load(void *context, u64 addr, void *value, size_t size)
{
	struct made_up_memory *memory = context;
	u64 word = made_up(addr);

	memory->hit |= addr == memory->watched;
	memcpy(value, &word, size);
	return true;
}

static u64 evaluate(const struct formula *formula, u16 term, struct made_up_memory *memory)
{
	struct evaluation evaluation;
	struct stop stop;

	for (size_t i = 0; i < ARRAY_SIZE(stop.input); i++)
		stop.input[i] = made_up(i);
	evaluation__init(&evaluation, formula->terms, formula->nr, &stop);
	evaluation.load = load;
	evaluation.context = memory;
	return evaluation__value(&evaluation, term);
}

static bool is_loaded_from(const struct formula *formula, u16 term, u16 place)
{
	struct made_up_memory memory = {};

	if (place == TERM_UNKNOWN)
		return false;
	memory.watched = evaluate(formula, place, &memory);
	memory.hit = false;
	evaluate(formula, term, &memory);
	return memory.hit;
}

bool draft__replaces_pointer(const struct draft *draft, u16 addr)
{
	struct x86_state state = draft->sampled;
	u64 offset = draft->offset;
	struct x86_insn insn;

	for (int i = 0; i < MAX_AHEAD && routine__decode(draft->routine, 0, offset, &insn); i++) {
		const ZydisDecodedOperand *op = x86_insn__memory_operand(&insn, PERF_MEM_OP_STORE);
		enum flow flow = x86_insn__flow(&insn);

		offset = x86_insn__next(&insn);
		if (flow == FLOW_BRANCH || flow == FLOW_JUMP || flow == FLOW_AWAY)
			break;
		if (flow == FLOW_CALL) {
			x86_state__skip_call(&state);
			continue;
		}
		if (op && (x86_insn__mem_op(&insn, op) & PERF_MEM_OP_STORE) &&
		    is_loaded_from(state.formula, addr, x86_state__address(&state, &insn, op)))
			return true;
		x86_state__step(&state, &insn);
	}
	return false;
}
