// SPDX-License-Identifier: GPL-2.0
/* Collects the rules of a plan, and makes the rule for one instruction's access. */
#include <linux/kernel.h>
#include "memloc/sampler/x86/plan_builder.h"

void draft__init(struct draft *draft, const struct routine *routine, u32 offset)
{
	draft->routine = routine;
	draft->offset = offset;
	draft->first = offset;
	draft->end = offset + 1;
	draft->fault = (struct rule){};
	draft->nr_rules = 0;
	formula__init(&draft->formula);
	x86_state__init(&draft->sampled, &draft->formula, offset);
}

bool draft__decode(struct draft *draft, u64 offset, struct x86_insn *insn)
{
	if (!routine__decode(draft->routine, 0, offset, insn))
		return false;
	draft->first = min_t(u32, draft->first, offset);
	draft->end = max_t(u32, draft->end, x86_insn__next(insn));
	return true;
}

struct rule draft__access(const struct draft *draft, const struct x86_insn *insn,
			  const ZydisDecodedOperand *op, const struct x86_state *state,
			  enum timer_addr how)
{
	struct rule rule = {
		.how = how,
		.op = x86_insn__mem_op(insn, op),
		.locked = x86_insn__is_locked(insn),
		.distance = insn->ip - draft->offset,
		.addr = x86_state__address(state, insn, op),
	};

	if (x86_op__is_thread_local(op))
		rule.how = TIMER_ADDR_SEGMENT;
	else if (op->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
		rule.how = TIMER_ADDR_GATHER;
	else if (!formula__is_sure(&draft->formula, rule.addr))
		rule.how = TIMER_ADDR_OVERWRITTEN;
	return rule;
}

void draft__add(struct draft *draft, u16 when, struct rule rule)
{
	if (when == TERM_ZERO)
		return;
	if (draft->nr_rules == MAX_RULES) {
		draft->formula.overflowed = true;
		return;
	}
	rule.when = when;
	if (!timer_addr__has_address(rule.how))
		rule.addr = TERM_UNKNOWN;
	draft->rules[draft->nr_rules++] = rule;
}
