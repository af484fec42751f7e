// SPDX-License-Identifier: GPL-2.0
/* Boils a draft down to what its rules need, and applies the result to samples. */
#include <stdlib.h>
#include <string.h>
#include "memloc/sampler/x86/plan.h"
#include "memloc/sampler/x86/stall.h"

/* Moves the rules that can be reached over to @needed, and drops the rest. */
static void draft__prune(struct draft *draft, struct formula *needed)
{
	const struct formula *all = &draft->formula;
	u16 copies[MAX_TERMS];

	memset(copies, 0, all->nr * sizeof(*copies));
	formula__init(needed);
	for (unsigned int i = 0; i < draft->nr_rules; i++) {
		struct rule *rule = &draft->rules[i];

		rule->when = formula__copy(needed, all, rule->when, copies);
		rule->addr = formula__copy(needed, all, rule->addr, copies);
		rule->proof = formula__copy(needed, all, rule->proof, copies);
		if (rule->when == TERM_ONE)
			draft->nr_rules = i + 1;
	}
	draft->fault.addr = formula__copy(needed, all, draft->fault.addr, copies);
}

struct plan *plan__new(const struct routine *routine, u32 offset)
{
	size_t rules_size, terms_size;
	struct formula needed;
	struct draft draft;
	struct plan *plan;

	draft__init(&draft, routine, offset);
	draft__find_stall(&draft);
	draft__prune(&draft, &needed);

	rules_size = draft.nr_rules * sizeof(struct rule);
	terms_size = needed.nr * sizeof(struct term);
	plan = malloc(sizeof(*plan) + rules_size + terms_size);
	if (!plan)
		return NULL;
	*plan = (struct plan){
		.routine = routine,
		.offset = offset,
		.refs = 1,
		.fault = draft.fault,
		.nr_terms = needed.nr,
		.first = draft.first,
		.end = draft.end,
		.terms = (void *)plan->rules + rules_size,
	};
	memcpy(plan->rules, draft.rules, rules_size);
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

const struct rule *plan__choose(const struct plan *plan, const struct stop *stop,
				struct evaluation *evaluation)
{
	const struct rule *rule = plan->rules;

	/* A plan is seldom in the CPU's cache, and its misses can at least overlap. */
	for (unsigned int term = FIXED_TERMS; term < plan->nr_terms; term += 4)
		__builtin_prefetch(&plan->terms[term]);

	evaluation__init(evaluation, plan->terms, plan->nr_terms, stop);
	while (!evaluation__value(evaluation, rule->when))
		rule++;
	return rule;
}
