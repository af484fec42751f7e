// SPDX-License-Identifier: GPL-2.0
/* Collects the rules of a plan, and makes the rule for one instruction's access. */
#include <linux/kernel.h>
#include "memloc/sampler/x86/plan_builder.h"

void builder__init(struct plan_builder *builder, const struct cfg *cfg, u32 offset)
{
	builder->cfg = cfg;
	builder->offset = offset;
	builder->first = offset;
	builder->end = offset + 1;
	builder->fault = (struct rule){};
	builder->repeats = false;
	builder->nr_rules = 0;
	formula__init(&builder->formula);
	x86_state__init(&builder->sampled, &builder->formula, offset);
}

bool builder__decode(struct plan_builder *builder, u64 offset, struct machine_insn *insn)
{
	if (!cfg__decode(builder->cfg, offset, insn))
		return false;
	builder->first = min_t(u32, builder->first, offset);
	builder->end = max_t(u32, builder->end, insn__next(insn));
	return true;
}

/* Of two numbers that are added, either can be the pointer. An offset is below 4G. */
static u16 pointer_of(struct formula *formula, u16 a, u16 b)
{
	u16 sure = formula__is_sure(formula, a) ? a : b;
	u16 high = formula__binary(formula, OP_SHR, sure, formula__constant(formula, 32));

	return formula__binary(formula, OP_MUL, sure,
			       formula__not(formula, formula__not(formula, high)));
}

/* The term for the array that @op indexes. A negative displacement belongs to the index. */
static u16 array_of(const struct x86_state *state, const struct operand *op)
{
	struct formula *formula = state->formula;
	u16 base = op->reg < NR_GPRS ? state->gpr[op->reg] : TERM_ZERO;
	const struct term *sum = &formula->terms[base];

	if (op->index == REG_NONE)
		base = sum->op == OP_ADD ? pointer_of(formula, sum->a, sum->b) : TERM_UNKNOWN;
	else if (op->scale == 1 && op->index < NR_GPRS)
		base = pointer_of(formula, base, state->gpr[op->index]);
	else if (op->value > 0)
		base = formula__plus(formula, base, op->value);
	return formula__is_sure(formula, base) ? base : TERM_UNKNOWN;
}

struct rule builder__access(const struct plan_builder *builder, const struct machine_insn *insn,
			    const struct operand *op, const struct x86_state *state,
			    enum timer_addr how)
{
	struct rule rule = {
		.how = how,
		.op = op->mem_op,
		.locked = insn->is_locked,
		.distance = insn->ip - builder->offset,
		.addr = x86_state__address(state, insn, op),
	};

	if (op->is_thread_local)
		rule.how = TIMER_ADDR_SEGMENT;
	else if (operand__is_gather(op))
		rule.how = TIMER_ADDR_GATHER;
	else if (!formula__is_sure(&builder->formula, rule.addr))
		rule.how = TIMER_ADDR_OVERWRITTEN;
	if (rule.how == TIMER_ADDR_GATHER || rule.how == TIMER_ADDR_OVERWRITTEN)
		rule.base = array_of(state, op);
	return rule;
}

void builder__add(struct plan_builder *builder, u16 when, struct rule rule)
{
	if (when == TERM_ZERO)
		return;
	if (builder->nr_rules == MAX_RULES) {
		builder->formula.overflowed = true;
		return;
	}
	rule.when = when;
	if (!timer_addr__has_address(rule.how))
		rule.addr = TERM_UNKNOWN;
	builder->rules[builder->nr_rules++] = rule;
}
