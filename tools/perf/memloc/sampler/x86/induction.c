// SPDX-License-Identifier: GPL-2.0
/*
 * Samples are too far apart to show a stride of kilobytes, and the code has only those
 * that were known when it was compiled. But the registers or the stack have the others.
 */
#include <stdint.h>
#include <stdlib.h>
#include "memloc/code/emulate.h"
#include "memloc/sampler/x86/plan_builder.h"

/* As in this->matrix->width, with "this" on the stack. */
#define MAX_LOADS	3

/* The term for what @number, a made-up step or address of @loop, is in the sampled thread. */
static u16 term_of(struct plan_builder *builder, const struct emulation *loop, s64 number,
		   int loads)
{
	struct formula *formula = &builder->formula;
	struct linear linear;
	u16 value;

	if (loads > MAX_LOADS || !emulation__solve(loop, number, &linear))
		return TERM_UNKNOWN;
	if (!linear.factor)
		return formula__constant(formula, linear.constant);

	if (linear.reg == REG_NONE) {
		unsigned int bits = insn__memory_operand(&loop->insns[linear.load], 0)->bits;

		value = term_of(builder, loop, loop->traces[linear.load].address[0], loads + 1);
		value = formula__unary(formula, OP_LOAD, value, bits && bits < 64 ? bits : 64);
	} else {
		value = linear.reg == REG_IP ? builder->sampled.code :
					       builder->sampled.gpr[linear.reg];
	}
	value = formula__binary(formula, OP_MUL, value, formula__constant(formula, linear.factor));
	return formula__plus(formula, value, linear.constant);
}

/* A long run is fetched ahead and a short one is not, so the estimates must tell them apart. */
static void add_counter(struct plan_builder *builder, const struct emulation *loop,
			struct rule *rule)
{
	struct formula *formula = &builder->formula;
	s64 pace;
	int at = emulation__counter(loop, &pace);

	if (at < 0) {
		rule->pace = -1;
	} else if (llabs(pace) <= INT16_MAX) {
		const u64 *inputs = loop->traces[at].inputs[0];

		rule->counter = formula__binary(formula,
						loop->insns[at].op == INSN_SUB ? OP_SUB : OP_ADD,
						term_of(builder, loop, inputs[0], 0),
						term_of(builder, loop, inputs[1], 0));
		if (rule->counter != TERM_UNKNOWN && formula__is_sure(formula, rule->counter))
			rule->pace = llabs(pace);
		else
			rule->counter = TERM_UNKNOWN;
	}
}

/* The addresses of a[b[i]] do not show how fast the loop goes, but i does. */
static void add_progress(struct plan_builder *builder, const struct emulation *loop,
			 struct rule *rule)
{
	int at = emulation__index_sweep(loop);
	u32 regs = at < 0 ? 0 : operand__gprs(insn__memory_operand(&loop->insns[at], 0));

	for (int reg = 0; reg < NR_GPRS && !rule->advance; reg++) {
		s64 advance = loop->advances[reg];

		if ((regs & BIT(reg)) && advance && advance == (s16)advance) {
			rule->progress = builder->sampled.gpr[reg];
			rule->advance = advance;
			add_counter(builder, loop, rule);
		}
	}
}

void builder__add_steps(struct plan_builder *builder)
{
	struct emulation loop;

	for (struct rule *rule = builder->rules; rule < builder->rules + builder->nr_rules;
	     rule++) {
		u64 ip = builder->offset + rule->distance;

		if (rule->how != TIMER_ADDR_CHASED && timer_addr__has_address(rule->how) &&
		    cfg__in_loop(builder->cfg, ip) && emulation__run(&loop, builder->cfg, ip)) {
			if (emulation__step(&loop, 0)) {
				rule->step = term_of(builder, &loop, emulation__step(&loop, 0), 0);
				add_counter(builder, &loop, rule);
			} else {
				add_progress(builder, &loop, rule);
			}
		}
		/* No later rule can apply. */
		if (rule->when == TERM_ONE)
			break;
	}
}
