/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PLAN_BUILDER_H
#define __PERF_MEMLOC_PLAN_BUILDER_H

#include "memloc/code/cfg.h"
#include "memloc/sampler/x86/rule.h"
#include "memloc/sampler/x86/state.h"

#define MAX_RULES	64

/**
 * struct plan_builder - A plan while it is being worked out.
 * @cfg: The code.
 * @offset: The place in @cfg of the instruction that the thread was to run next.
 * @first: The offset of the first byte that the rules depend on.
 * @end: The offset after the last such byte.
 * @sampled: The registers at the sample.
 * @fault: The access of the instruction at @offset, in case that faulted.
 * @repeats: That instruction has a 'rep' prefix.
 * @nr_rules: The number of rules so far.
 * @rules: The rules, in the order in which they are to be tried.
 * @formula: The terms of the rules, among many that turn out not to be needed.
 */
struct plan_builder {
	const struct cfg	*cfg;
	u32			offset;
	u32			first, end;
	struct x86_state	sampled;
	struct rule		fault;
	bool			repeats;
	unsigned int		nr_rules;
	struct rule		rules[MAX_RULES];
	struct formula		formula;
};

void builder__init(struct plan_builder *builder, const struct cfg *cfg, u32 offset);

/* Decodes the instruction at @offset, on which the rules then depend. */
bool builder__decode(struct plan_builder *builder, u64 offset, struct machine_insn *insn);

/*
 * The access that @insn makes through @op when it runs with @state, as @how or
 * with the reason against. An overwritten address keeps its term, which is unsure.
 */
struct rule builder__access(const struct plan_builder *builder, const struct machine_insn *insn,
			    const struct operand *op, const struct x86_state *state,
			    enum timer_addr how);

/* Adds @rule for the samples that meet the condition @when, and no earlier rule's. */
void builder__add(struct plan_builder *builder, u16 when, struct rule rule);

/* The most instructions that are run again. */
#define MAX_REPLAY	24

/**
 * struct predecessor - An instruction that may have been the last to run before a sample.
 * @insn: The instruction.
 * @state: What is known of the registers before it.
 * @fits: The condition that the sampled registers can have come about this way.
 */
struct predecessor {
	struct machine_insn	insn;
	struct x86_state	state;
	u16			fits;
};

/*
 * Fills in @pred for the instruction at @offset, from up to @depth instructions that
 * end with it. If it is a branch after a compare with memory, @pred is the compare.
 */
bool pred__replay(struct predecessor *pred, struct plan_builder *builder, u32 offset,
		  unsigned int depth);

/*
 * Adds rules for the next access of @load, if a loop comes back to it. @when is
 * the condition that it ran last. With @hopeful, a loop is taken to go on where
 * the registers alone do not tell.
 */
void builder__add_chase(struct plan_builder *builder, u16 when, const struct machine_insn *load,
			bool hopeful);
/* The same for one of several chases that take turns, and are kept in memory meanwhile. */
void builder__add_interleaved(struct plan_builder *builder, u16 when,
			      const struct machine_insn *load);

/* Whether the thread goes straight on to store to memory that the term @addr is loaded from. */
bool builder__replaces_pointer(const struct plan_builder *builder, u16 addr);

/* Adds all the rules for the builder's place. The last one always applies. */
void builder__find_stall(struct plan_builder *builder);

/* Gives each rule whose access is in a loop the term for its step. */
void builder__add_steps(struct plan_builder *builder);

#endif /* __PERF_MEMLOC_PLAN_BUILDER_H */
