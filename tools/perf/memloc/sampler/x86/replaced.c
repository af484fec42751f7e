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
#include "memloc/sampler/x86/plan_builder.h"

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
	struct registers regs;

	for (size_t i = 0; i < ARRAY_SIZE(regs.input); i++)
		regs.input[i] = made_up(i);
	evaluation__init(&evaluation, formula->terms, formula->nr, &regs);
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

bool builder__replaces_pointer(const struct plan_builder *builder, u16 addr)
{
	struct x86_state state = builder->sampled;
	u64 offset = builder->offset;
	struct machine_insn insn;

	for (int i = 0; i < MAX_AHEAD && cfg__decode(builder->cfg, offset, &insn); i++) {
		const struct operand *op = insn__memory_operand(&insn, PERF_MEM_OP_STORE);

		offset = insn__next(&insn);
		if (insn.flow != FLOW_NEXT && insn.flow != FLOW_CALL)
			break;
		if (insn.flow == FLOW_CALL) {
			x86_state__skip_call(&state);
			continue;
		}
		if (op && (op->mem_op & PERF_MEM_OP_STORE) &&
		    is_loaded_from(state.formula, addr, x86_state__address(&state, &insn, op)))
			return true;
		x86_state__step(&state, &insn);
	}
	return false;
}
