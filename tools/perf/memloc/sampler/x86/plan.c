// SPDX-License-Identifier: GPL-2.0
/* Keeps only the terms that a plan's rules need, and applies the result to samples. */
#include <stdlib.h>
#include <string.h>
#include "memloc/sampler/x86/plan.h"
#include "memloc/sampler/x86/plan_builder.h"

#define CODE_PAGE	4096

/* Moves the rules that can be reached over to @needed, and drops the rest. */
static void builder__prune(struct plan_builder *builder, struct formula *needed)
{
	const struct formula *all = &builder->formula;
	u16 copies[MAX_TERMS];

	memset(copies, 0, all->nr * sizeof(*copies));
	formula__init(needed);
	for (unsigned int i = 0; i < builder->nr_rules; i++) {
		struct rule *rule = &builder->rules[i];

		rule->when = formula__copy(needed, all, rule->when, copies);
		rule->addr = formula__copy(needed, all, rule->addr, copies);
		rule->proof = formula__copy(needed, all, rule->proof, copies);
		rule->step = formula__copy(needed, all, rule->step, copies);
		rule->progress = formula__copy(needed, all, rule->progress, copies);
		rule->counter = formula__copy(needed, all, rule->counter, copies);
		rule->base = formula__copy(needed, all, rule->base, copies);
		if (rule->when == TERM_ONE)
			builder->nr_rules = i + 1;
	}
	builder->fault.addr = formula__copy(needed, all, builder->fault.addr, copies);
}

struct plan *plan__new(const struct cfg *cfg, u32 offset)
{
	size_t rules_size, terms_size;
	struct formula needed;
	struct plan_builder builder;
	struct plan *plan;

	builder__init(&builder, cfg, offset);
	builder__find_stall(&builder);
	builder__add_steps(&builder);
	builder__prune(&builder, &needed);

	rules_size = builder.nr_rules * sizeof(struct rule);
	terms_size = needed.nr * sizeof(struct term);
	plan = malloc(sizeof(*plan) + rules_size + terms_size);
	if (!plan)
		return NULL;
	*plan = (struct plan){
		.cfg = cfg,
		.offset = offset,
		.refs = 1,
		.repeats = builder.repeats,
		.fault = builder.fault,
		.nr_terms = needed.nr,
		.first = builder.first,
		.end = builder.end,
		.terms = (void *)plan->rules + rules_size,
	};
	memcpy(plan->rules, builder.rules, rules_size);
	memcpy(plan->terms, needed.terms, terms_size);
	return plan;
}

struct plan *plan__get(struct plan *plan)
{
	plan->refs++;
	return plan;
}

void plan__put(struct plan *plan)
{
	if (plan && !--plan->refs)
		free(plan);
}

size_t plan__size(const struct plan *plan)
{
	return (void *)(plan->terms + plan->nr_terms) - (void *)plan;
}

bool plan__enters_page(const struct plan *plan, u64 ip)
{
	const struct cfg_node *node = cfg__find(plan->cfg, plan->offset);
	u64 found[2];
	unsigned int nr = cfg__predecessors(plan->cfg, plan->offset, found, 2);

	if (nr > 2 || (node && node > plan->cfg->nodes && node[-1].flow == FLOW_CALL &&
		       cfg_node__falls_through(node - 1)))
		return false;
	while (nr--) {
		if (found[nr] != CFG_ELSEWHERE &&
		    (ip - plan->offset + found[nr]) / CODE_PAGE == ip / CODE_PAGE)
			return false;
	}
	return true;
}

const struct rule *plan__choose(const struct plan *plan, const struct registers *regs,
				struct evaluation *evaluation)
{
	const struct rule *rule = plan->rules;

	evaluation__init(evaluation, plan->terms, plan->nr_terms, regs);
	while (!evaluation__value(evaluation, rule->when))
		rule++;
	return rule;
}
