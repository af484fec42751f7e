// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a loop's induction variables by random interpretation: it runs a few
 * iterations on made-up values, and sees how the addresses move.
 *
 * Sums and products are computed, so an index that advances evenly does so here
 * too. Any other result is a hash of the inputs: it stays the same if they do,
 * and otherwise jumps about, which is all that needs to be known of it.
 */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/code/emulate.h"
#include "memloc/model/key.h"

#define NR_SPILLS	32
/* So many iterations go unrecorded, until every register has what the loop puts there. */
#define WARM_UP		2
/* A made-up value has this many bits, so that its small multiples can be recognized. */
#define VALUE_BITS	44
#define MAX_FACTOR	0x10000
#define MAX_ADDEND	0x100000

/**
 * struct content - What a register or a word of memory holds.
 * @bits: Its made-up value.
 * @loads: The longest chain of loads that it comes from.
 * @index_load: The address of the last load in that chain whose own address varies, or 0.
 */
struct content {
	u64	bits, index_load;
	u32	loads;
};

/**
 * struct emulator - The state of the made-up machine.
 * @regs: The registers, and the address of the code in REG_IP.
 * @spills: The latest stores. Code that is not optimized keeps its variables in memory.
 * @nr_stores: How many stores there have been.
 * @nr_calls: How many calls.
 * @last: What each instruction had in the iteration before.
 * @last.address: The address that it accessed.
 * @last.a: Its first input.
 */
struct emulator {
	struct content		regs[REG_IP + 1];
	struct spill {
		u64		address;
		struct content	content;
	}			spills[NR_SPILLS];
	u64			nr_stores, nr_calls;
	struct insn_history {
		u64		address, a;
	}			last[MAX_ITERATION];
};

enum { SEED_MEMORY, SEED_CALL, SEED_REGISTER };

static u64 scramble(u64 seed, u64 bits)
{
	return key__mix(key__mix(seed + 1, bits), 0) >> (64 - VALUE_BITS) | BIT_ULL(VALUE_BITS - 1);
}

static struct content *emulator__reg(struct emulator *cpu, u8 reg)
{
	return reg <= REG_IP ? &cpu->regs[reg] : NULL;
}

static void content__wait_for(struct content *content, const struct content *input)
{
	if (input->index_load && (!content->index_load || input->loads > content->loads))
		content->index_load = input->index_load;
	content->loads = max(content->loads, input->loads);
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
	return (struct content){ scramble(SEED_MEMORY, address.bits), .loads = address.loads + 1 };
}

static void emulator__store(struct emulator *cpu, u64 address, struct content content)
{
	struct spill *spill = emulator__spill(cpu, address) ?:
			      &cpu->spills[cpu->nr_stores++ % NR_SPILLS];

	*spill = (struct spill){ address, content };
}

/* The result of @insn, whose inputs are @a and @b; or @other if it is not followed. */
static u64 compute(const struct machine_insn *insn, u64 a, u64 b, u64 other,
		   bool a_varies)
{
	switch (insn->op) {
	case INSN_MOVE:
	case INSN_SIGN_EXTEND:
		return a;
	case INSN_AND:
		/* A wide mask only makes an index wrap around now and then. */
		if (insn->b.kind == OPERAND_IMMEDIATE)
			return (b & 0xff) == 0xff || (s64)b < 0 ? a : other;
		return a_varies ? a : b;
	case INSN_OR:
		/* Into bits that are known to be zero, "or" adds. */
		return insn->b.kind == OPERAND_IMMEDIATE ? a + b : other;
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

static struct content emulator__result(struct emulator *cpu, const struct machine_insn *insn,
				       struct insn_history *last)
{
	struct content result = { .bits = insn->ip };
	u64 a = emulator__read(cpu, &insn->a).bits;

	insn__for_each_op(insn, op) {
		struct content input;

		if (!op->is_input)
			continue;
		input = emulator__read(cpu, op);
		result.bits = scramble(result.bits, input.bits);
		content__wait_for(&result, &input);
	}
	if (insn->dest.kind)
		result.bits = compute(insn, a, emulator__read(cpu, &insn->b).bits, result.bits,
				      a != last->a);
	last->a = a;
	return result;
}

static void emulator__run(struct emulator *cpu, const struct machine_insn *insn,
			  struct insn_history *last, struct access_trace *trace, int n)
{
	const struct operand *memory = insn__memory_operand(insn, 0);
	struct content address = memory ? emulator__address(cpu, memory) : (struct content){};
	struct content result = emulator__result(cpu, insn, last);

	trace->inputs[n][0] = emulator__read(cpu, &insn->a).bits;
	trace->inputs[n][1] = emulator__read(cpu, &insn->b).bits;
	trace->address[n] = address.bits;
	trace->loads[n] = address.loads;
	trace->index_load = address.index_load;
	if (memory && (memory->mem_op & PERF_MEM_OP_LOAD) && last->address &&
	    last->address != address.bits)
		result.index_load = insn->ip;
	last->address = address.bits;
	trace->uses_data = result.index_load;

	if (insn->flow == FLOW_CALL) {
		for (int reg = 0; reg < NR_REGS; reg++) {
			if (!(ABI_CALLEE_SAVED & BIT_ULL(reg)))
				cpu->regs[reg] = (struct content){
					.bits = scramble(SEED_CALL, ++cpu->nr_calls),
				};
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

static bool emulation__repeat(struct emulation *loop)
{
	struct emulator cpu = {};

	for (int reg = 0; reg <= REG_IP; reg++)
		cpu.regs[reg].bits = scramble(SEED_REGISTER, reg);

	for (int n = -WARM_UP; loop->nr && n < ITERATIONS; n++) {
		int at = max(n, 0);

		for (int reg = 0; reg < NR_GPRS; reg++)
			loop->advances[reg] = -cpu.regs[reg].bits;
		for (int i = 0; i < loop->nr; i++)
			emulator__run(&cpu, &loop->insns[i], &cpu.last[i], &loop->traces[i], at);
		for (int reg = 0; reg < NR_GPRS; reg++)
			loop->advances[reg] = cpu.regs[reg].bits + loop->advances[reg];
	}
	return loop->nr;
}

bool emulation__run(struct emulation *loop, const struct cfg *cfg, u64 ip)
{
	loop->nr = cfg__iteration(cfg, ip, loop->insns);
	return emulation__repeat(loop);
}

int emulation__run_outer(struct emulation *loop, const struct cfg *cfg)
{
	const struct machine_insn *branch;
	s64 pace;
	int at = emulation__counter(loop, &pace), nr;
	bool stays;

	while (at >= 0 && at < loop->nr && loop->insns[at].flow != FLOW_BRANCH)
		at++;
	if (at < 0 || at == loop->nr)
		return -1;
	branch = &loop->insns[at];
	stays = loop->insns[(at + 1) % loop->nr].ip == branch->target;
	nr = cfg__path(cfg, stays ? insn__next(branch) : branch->target, loop->insns->ip,
		       loop->insns + at + 1, MAX_ITERATION - at - 1);
	loop->nr = nr ? at + 1 + nr : 0;
	return emulation__repeat(loop) ? at : -1;
}

s64 emulation__step(const struct emulation *loop, int index)
{
	const u64 *address = loop->traces[index].address;
	u64 step = address[1] - address[0];

	for (int i = 2; i < ITERATIONS; i++) {
		if (address[i] - address[i - 1] != step)
			return 0;
	}
	return step;
}

int emulation__counter(const struct emulation *loop, s64 *pace)
{
	for (int i = 0; i < loop->nr; i++) {
		const u64 (*inputs)[2] = loop->traces[i].inputs;
		const struct machine_insn *insn = &loop->insns[i];
		int next = (i + 1) % loop->nr, n = 1;
		u64 sign = insn->op == INSN_SUB ? -1 : 1;

		if (!insn->flags_written || (insn->op != INSN_SUB && insn->op != INSN_ADD))
			continue;
		while (!loop->insns[next].flags_written && loop->insns[next].flow != FLOW_BRANCH)
			next = (next + 1) % loop->nr;
		*pace = inputs[1][0] - inputs[0][0] + sign * (inputs[1][1] - inputs[0][1]);
		while (n < ITERATIONS && (u64)*pace == inputs[n][0] - inputs[n - 1][0] +
						       sign * (inputs[n][1] - inputs[n - 1][1]))
			n++;
		if (*pace && n == ITERATIONS && loop->insns[next].flow == FLOW_BRANCH)
			return i;
	}
	return -1;
}

int emulation__index_sweep(const struct emulation *loop)
{
	u64 load = loop->traces->index_load;

	for (int i = loop->nr - 1; i > 0; i--) {
		if (loop->insns[i].ip != load)
			continue;
		if (emulation__step(loop, i))
			return i;
		load = loop->traces[i].index_load;
	}
	return -1;
}

static bool linear__fits(struct linear *linear, s64 number, s64 value, s64 max_addend)
{
	if (number > value * MAX_FACTOR || number < -value * MAX_FACTOR)
		return false;
	linear->factor = (number + (number < 0 ? -value : value) / 2) / value;
	linear->constant = number - linear->factor * value;
	return llabs(linear->constant) < max_addend;
}

bool emulation__solve(const struct emulation *loop, s64 number, struct linear *linear)
{
	*linear = (struct linear){ .constant = number };
	if (number > -MAX_CONSTANT && number < MAX_CONSTANT)
		return true;
	for (linear->reg = 0; linear->reg < NR_GPRS; linear->reg++) {
		if (linear__fits(linear, number, scramble(SEED_REGISTER, linear->reg), MAX_ADDEND))
			return true;
	}
	linear->reg = REG_NONE;
	for (; linear->load < loop->nr; linear->load++) {
		const u64 *address = loop->traces[linear->load].address;

		if (address[0] && address[0] == address[1] &&
		    linear__fits(linear, number, scramble(SEED_MEMORY, address[0]), MAX_ADDEND))
			return true;
	}
	/* A global variable can be far from the code. */
	linear->reg = REG_IP;
	return linear__fits(linear, number, scramble(SEED_REGISTER, REG_IP), MAX_CONSTANT) &&
	       linear->factor == 1;
}
