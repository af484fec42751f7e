// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a few iterations of a loop on made-up values, to see how its addresses move.
 *
 * Sums and products are computed, so an index that advances evenly does so here
 * too. Any other result is a hash of the inputs: it stays the same if they do,
 * and otherwise jumps about, which is all that needs to be known of it.
 */
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/code/emulate.h"
#include "memloc/model/key.h"

#define NR_SPILLS	32

/**
 * struct content - What a register or a word of memory holds.
 * @bits: Its made-up value.
 * @loads: The longest chain of loads that it comes from.
 * @ready: The earliest cycle at which a fast CPU could have it.
 */
struct content {
	u64	bits;
	u32	loads, ready;
};

/* Code that is not optimized keeps its variables in memory, so the last stores are kept. */
struct emulator {
	struct content		regs[NR_REGS];
	struct spill {
		u64		address;
		struct content	content;
	}			spills[NR_SPILLS];
	u64			nr_stores, nr_calls;
};

static u64 scramble(u64 seed, u64 bits)
{
	return key__mix(key__mix(seed + 1, bits), 0);
}

static struct content *emulator__reg(struct emulator *cpu, u8 reg)
{
	return reg < NR_REGS ? &cpu->regs[reg] : NULL;
}

static void content__wait_for(struct content *content, const struct content *input)
{
	content->loads = max(content->loads, input->loads);
	content->ready = max(content->ready, input->ready);
}

static struct content emulator__address(struct emulator *cpu, const struct operand *op)
{
	const struct content *base = emulator__reg(cpu, op->reg);
	const struct content *index = emulator__reg(cpu, op->index);
	struct content address = { .bits = op->value };

	if (base) {
		address.bits += base->bits;
		content__wait_for(&address, base);
	}
	if (index) {
		address.bits += index->bits * op->scale;
		content__wait_for(&address, index);
	}
	return address;
}

static struct spill *emulator__spill(struct emulator *cpu, u64 address)
{
	for (int i = 0; i < NR_SPILLS; i++) {
		if (cpu->spills[i].address == address)
			return &cpu->spills[i];
	}
	return NULL;
}

static struct content emulator__read(struct emulator *cpu, const struct operand *op)
{
	const struct spill *spill;
	struct content address;

	if (op->kind == OPERAND_REGISTER && op->reg < NR_REGS)
		return cpu->regs[op->reg];
	address = emulator__address(cpu, op);
	if (op->kind != OPERAND_MEMORY)
		return address;
	spill = emulator__spill(cpu, address.bits);
	if (spill)
		return spill->content;
	return (struct content){ scramble(0, address.bits), address.loads + 1, address.ready + 4 };
}

static void emulator__store(struct emulator *cpu, u64 address, struct content content)
{
	struct spill *spill = emulator__spill(cpu, address) ?:
			      &cpu->spills[cpu->nr_stores++ % NR_SPILLS];

	*spill = (struct spill){ address, content };
}

/* The result of @insn, whose inputs are @a and @b; or @other if it is not followed. */
static u64 compute(const struct machine_insn *insn, u64 a, u64 b, u64 other)
{
	switch (insn->op) {
	case INSN_MOVE:
	case INSN_SIGN_EXTEND:
		return a;
	/* A mask only makes an index wrap around now and then. */
	case INSN_AND:
	case INSN_ADD:
		return a + b;
	case INSN_SUB:
		return a - b;
	case INSN_NEGATE:
		return -a;
	case INSN_MUL:
		return a * b;
	case INSN_SHL:
		return a << (b & 63);
	default:
		return other;
	}
}

static struct content emulator__result(struct emulator *cpu, const struct machine_insn *insn)
{
	struct content result = { .bits = insn->ip };

	insn__for_each_op(insn, op) {
		struct content input;

		if (!op->is_input)
			continue;
		input = emulator__read(cpu, op);
		result.bits = scramble(result.bits, input.bits);
		content__wait_for(&result, &input);
	}
	if (insn->dest.kind)
		result.bits = compute(insn, emulator__read(cpu, &insn->a).bits,
				      emulator__read(cpu, &insn->b).bits, result.bits);
	result.ready += insn->latency;
	return result;
}

static void emulator__run(struct emulator *cpu, const struct machine_insn *insn)
{
	struct content result = emulator__result(cpu, insn);

	if (insn->flow == FLOW_CALL) {
		for (int reg = 0; reg < NR_REGS; reg++) {
			if (!(ABI_CALLEE_SAVED & BIT_ULL(reg)))
				cpu->regs[reg] =
					(struct content){ .bits = scramble(1, ++cpu->nr_calls) };
		}
		return;
	}
	/* Memory first: its address may rest on a register that is written too. */
	insn__for_each_op(insn, op) {
		if (op->mem_op & PERF_MEM_OP_STORE)
			emulator__store(cpu, emulator__address(cpu, op).bits, result);
	}
	insn__for_each_op(insn, op) {
		/* The stack pointer is the same again at the end of an iteration. */
		if (op->kind == OPERAND_REGISTER && op->is_output && op->reg < NR_REGS &&
		    op->reg != REG_STACK)
			cpu->regs[op->reg] = result;
	}
}

void rehearse(const struct machine_insn *insns, int nr, struct rehearsal *result)
{
	struct emulator cpu = {};

	for (int reg = 0; reg < NR_REGS; reg++)
		cpu.regs[reg].bits = scramble(2, reg);

	/* Two iterations go unrecorded, until every register has what the loop puts there. */
	for (int n = -2; n < ITERATIONS; n++) {
		int at = max(n, 0);

		for (int i = 0; i < nr; i++) {
			const struct operand *op = insn__memory_operand(&insns[i], 0);
			struct content address = {};

			if (op)
				address = emulator__address(&cpu, op);
			result->address[i][at] = address.bits;
			result->loads[i][at] = address.loads;
			emulator__run(&cpu, &insns[i]);
		}
		result->cycles[at] = 0;
		for (int reg = 0; reg < NR_REGS; reg++)
			result->cycles[at] = max(result->cycles[at], cpu.regs[reg].ready);
	}
}
