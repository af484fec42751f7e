// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a few rounds of a loop on made-up values, to see how its addresses move.
 *
 * Sums and products are computed, so an index that advances evenly does so here
 * too. Any other result is a hash of the inputs: it stays the same if they do,
 * and otherwise jumps about, which is all that needs to be known of it.
 */
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/estimate/rehearse.h"
#include "memloc/model/key.h"

/* The general-purpose registers come first. */
#define FIRST_VECTOR	16
#define FLAGS		(FIRST_VECTOR + 32)
#define NR_REGS		(FLAGS + 1)
#define STACK_POINTER	4
/* rbx, rsp, rbp and r12 to r15. */
#define KEPT_BY_CALLS	0xf038ULL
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
struct stage {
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

static struct content *stage__reg(struct stage *stage, ZydisRegister reg)
{
	ZydisRegisterClass class = ZydisRegisterGetClass(reg);
	int gpr = x86_reg__gpr(reg);

	if (gpr >= 0)
		return &stage->regs[gpr];
	if (class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM ||
	    class == ZYDIS_REGCLASS_ZMM)
		return &stage->regs[FIRST_VECTOR + ZydisRegisterGetId(reg)];
	return class == ZYDIS_REGCLASS_FLAGS ? &stage->regs[FLAGS] : NULL;
}

static void content__wait_for(struct content *content, const struct content *input)
{
	content->loads = max(content->loads, input->loads);
	content->ready = max(content->ready, input->ready);
}

static struct content stage__address(struct stage *stage, const struct x86_insn *insn,
				     const ZydisDecodedOperand *op)
{
	const struct content *base = stage__reg(stage, op->mem.base);
	const struct content *index = stage__reg(stage, op->mem.index);
	struct content address = { .bits = op->mem.disp.value };

	if (op->mem.base == ZYDIS_REGISTER_RIP)
		address.bits += x86_insn__next(insn);
	if (base) {
		address.bits += base->bits;
		content__wait_for(&address, base);
	}
	if (index) {
		address.bits += index->bits * op->mem.scale;
		content__wait_for(&address, index);
	}
	return address;
}

static struct spill *stage__spill(struct stage *stage, u64 address)
{
	for (int i = 0; i < NR_SPILLS; i++) {
		if (stage->spills[i].address == address)
			return &stage->spills[i];
	}
	return NULL;
}

static struct content stage__read(struct stage *stage, const struct x86_insn *insn,
				  const ZydisDecodedOperand *op)
{
	const struct spill *spill;
	struct content address;

	if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return (struct content){ .bits = op->imm.value.u };
	if (op->type == ZYDIS_OPERAND_TYPE_REGISTER && stage__reg(stage, op->reg.value))
		return *stage__reg(stage, op->reg.value);
	if (op->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return (struct content){};

	address = stage__address(stage, insn, op);
	if (op->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
		return address;
	spill = stage__spill(stage, address.bits);
	if (spill)
		return spill->content;
	return (struct content){ scramble(0, address.bits), address.loads + 1, address.ready + 4 };
}

static void stage__store(struct stage *stage, u64 address, struct content content)
{
	struct spill *spill = stage__spill(stage, address) ?:
			      &stage->spills[stage->nr_stores++ % NR_SPILLS];

	*spill = (struct spill){ address, content };
}

/* The result of @insn, whose first inputs are @in; or @other if it is not followed. */
static u64 compute(const struct x86_insn *insn, const u64 *in, u64 other)
{
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_CDQE:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
		return in[0];
	/* A mask only makes an index wrap around now and then. */
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_ADD:
		return in[0] + in[1];
	case ZYDIS_MNEMONIC_SUB:
		return in[0] - in[1];
	case ZYDIS_MNEMONIC_INC:
		return in[0] + 1;
	case ZYDIS_MNEMONIC_DEC:
		return in[0] - 1;
	case ZYDIS_MNEMONIC_NEG:
		return -in[0];
	case ZYDIS_MNEMONIC_IMUL:
		return insn->info.operand_count_visible > 1 ? in[0] * in[1] : other;
	case ZYDIS_MNEMONIC_SHL:
		return in[0] << (in[1] & 63);
	default:
		return other;
	}
}

/* In cycles, on the fastest CPUs. */
static u32 latency(const struct x86_insn *insn)
{
	if (x86_insn__is_slow(insn))
		return 10;
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_MULPD ... ZYDIS_MNEMONIC_MULSS:
	case ZYDIS_MNEMONIC_VMULPD ... ZYDIS_MNEMONIC_VMULSS:
		return 3;
	case ZYDIS_MNEMONIC_ADDPD ... ZYDIS_MNEMONIC_ADDSS:
	case ZYDIS_MNEMONIC_VADDPD ... ZYDIS_MNEMONIC_VADDSS:
		return 2;
	default:
		return insn->info.meta.category != ZYDIS_CATEGORY_DATAXFER;
	}
}

/* As "xor %eax, %eax", which does not wait for the old value. */
static bool clears(const struct x86_insn *insn)
{
	const ZydisDecodedOperand *last = &insn->ops[insn->info.operand_count_visible - 1];

	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_VPXOR:
	case ZYDIS_MNEMONIC_VXORPD ... ZYDIS_MNEMONIC_VXORPS:
	case ZYDIS_MNEMONIC_XOR ... ZYDIS_MNEMONIC_XORPS:
		return last[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       last[0].reg.value == last[-1].reg.value;
	default:
		return false;
	}
}

static bool is_input(const ZydisDecodedOperand *op)
{
	return (op->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)) ||
	       (op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.type == ZYDIS_MEMOP_TYPE_AGEN);
}

static struct content stage__result(struct stage *stage, const struct x86_insn *insn)
{
	struct content result = { .bits = insn->ip };
	u64 inputs[ZYDIS_MAX_OPERAND_COUNT] = {};
	int nr = 0;

	if (insn->info.operand_count_visible >= 2 && clears(insn))
		return result;
	x86_insn__for_each_op(insn, op) {
		struct content input;

		if (!is_input(op))
			continue;
		input = stage__read(stage, insn, op);
		inputs[nr++] = input.bits;
		result.bits = scramble(result.bits, input.bits);
		content__wait_for(&result, &input);
	}
	result.bits = compute(insn, inputs, result.bits);
	result.ready += latency(insn);
	return result;
}

static void stage__run(struct stage *stage, const struct x86_insn *insn)
{
	struct content result = stage__result(stage, insn);

	if (x86_insn__flow(insn) == FLOW_CALL) {
		for (int reg = 0; reg < NR_REGS; reg++) {
			if (!(KEPT_BY_CALLS >> reg & 1))
				stage->regs[reg] =
					(struct content){ .bits = scramble(1, ++stage->nr_calls) };
		}
		return;
	}
	/* Memory first: its address may rest on a register that is written too. */
	x86_insn__for_each_op(insn, op) {
		if (x86_insn__mem_op(insn, op) & PERF_MEM_OP_STORE)
			stage__store(stage, stage__address(stage, insn, op).bits, result);
	}
	x86_insn__for_each_op(insn, op) {
		struct content *reg = op->type == ZYDIS_OPERAND_TYPE_REGISTER ?
				      stage__reg(stage, op->reg.value) : NULL;

		/* The stack pointer is the same again at the end of a round. */
		if (reg && reg != &stage->regs[STACK_POINTER] &&
		    (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			*reg = result;
	}
}

void rehearse(const struct x86_insn *round, int nr, struct rehearsal *result)
{
	struct stage stage = {};

	for (int reg = 0; reg < NR_REGS; reg++)
		stage.regs[reg].bits = scramble(2, reg);

	/* Two rounds go unrecorded, until every register has what the loop puts there. */
	for (int turn = -2; turn < ROUNDS; turn++) {
		int at = max(turn, 0);

		for (int i = 0; i < nr; i++) {
			const ZydisDecodedOperand *op = x86_insn__memory_operand(&round[i], 0);
			struct content address = {};

			if (op)
				address = stage__address(&stage, &round[i], op);
			result->address[i][at] = address.bits;
			result->loads[i][at] = address.loads;
			stage__run(&stage, &round[i]);
		}
		result->cycles[at] = 0;
		for (int reg = 0; reg < NR_REGS; reg++)
			result->cycles[at] = max(result->cycles[at], stage.regs[reg].ready);
	}
}
