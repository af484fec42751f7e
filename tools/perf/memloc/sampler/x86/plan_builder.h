/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DRAFT_H
#define __PERF_MEMLOC_DRAFT_H

#include "memloc/code/cfg.h"
#include "memloc/sampler/x86/rule.h"
#include "memloc/sampler/x86/state.h"

#define MAX_RULES	64

/**
 * struct draft - A plan while it is being worked out.
 * @routine: The code.
 * @offset: The place in @routine of the instruction that the thread was to run next.
 * @first: The offset of the first byte that the rules depend on.
 * @end: The offset after the last such byte.
 * @sampled: The registers at the sample.
 * @fault: The access of the instruction at @offset, in case that faulted.
 * @nr_rules: The number of rules so far.
 * @rules: The rules, in the order in which they are to be tried.
 * @formula: The terms of the rules, among many that turn out not to be needed.
 */
struct draft {
	const struct routine	*routine;
	u32			offset;
	u32			first, end;
	struct x86_state	sampled;
	struct rule		fault;
	unsigned int		nr_rules;
	struct rule		rules[MAX_RULES];
	struct formula		formula;
};

void draft__init(struct draft *draft, const struct routine *routine, u32 offset);

/* Decodes the instruction at @offset, on which the rules then depend. */
bool draft__decode(struct draft *draft, u64 offset, struct x86_insn *insn);

/*
 * The access that @insn makes through @op when it runs with @state, as @how or
 * with the reason against. An overwritten address keeps its term, which is unsure.
 */
struct rule draft__access(const struct draft *draft, const struct x86_insn *insn,
			  const ZydisDecodedOperand *op, const struct x86_state *state,
			  enum timer_addr how);

/* Adds @rule for the samples that meet the condition @when, and no earlier rule's. */
void draft__add(struct draft *draft, u16 when, struct rule rule);

#endif /* __PERF_MEMLOC_DRAFT_H */
