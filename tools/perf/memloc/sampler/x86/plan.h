/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PLAN_H
#define __PERF_MEMLOC_PLAN_H

#include "memloc/sampler/x86/formula.h"
#include "memloc/sampler/x86/rule.h"

struct cfg;

/**
 * struct reload_record - How reading a plan's pointers again has fared. It starts as zeros.
 * @failures: A bit for each of the latest tries, which is set if the proof failed.
 * @passed: How many rechecks in a row have found no wrong address.
 * @samples: Counts the samples, so that some things are done for only a few.
 * @fooled: A recheck has seen a wrong address pass the proof.
 */
struct reload_record {
	u32	failures;
	u16	passed;
	u8	samples;
	bool	fooled;
};

/**
 * struct step_record - The last reading of a step that lies in memory. It starts as zeros.
 * @stamp: Tells the round, the process and the rule.
 * @step: What was read.
 * @repeated: The reading before it gave the same.
 */
struct step_record {
	u64	stamp;
	s32	step;
	bool	repeated;
};

/**
 * struct plan - All that follows from the code for the samples at one instruction.
 * @cfg: The code. NULL once that, or what is known of the jumps into it, has changed.
 * @next: Another plan of the code, in its planner's list.
 * @offset: The place in the code of the instruction that a sample's IP is at.
 * @refs: The number of its users.
 * @first: The offset in the code of the first byte that the rules depend on.
 * @end: The offset after the last such byte.
 * @read_later: The code was read from the process after the sample, and is not a file's.
 * @repeats: The instruction has a 'rep' prefix.
 * @uses: With @read_later, counts the samples that have found their data by it.
 * @reloads: Decides whether a reloaded address is believed.
 * @steps: The same for a step.
 * @fault: The access of the instruction at @offset, in case that faulted. Its
 *	address can be TERM_UNKNOWN.
 * @nr_terms: The length of @terms.
 * @terms: The terms that the rules name.
 * @rules: The first whose condition holds is the answer. The last always does.
 */
struct plan {
	const struct cfg	*cfg;
	struct plan		*next;
	u32			offset;
	unsigned int		refs;
	u32			first, end;
	bool			read_later, repeats;
	u8			uses;
	struct reload_record	reloads;
	struct step_record	steps;
	struct rule		fault;
	unsigned int		nr_terms;
	struct term		*terms;
	struct rule		rules[];
};

/* For a thread that stops before the instruction at @offset. NULL if memory is short. */
struct plan *plan__new(const struct cfg *cfg, u32 offset);
struct plan *plan__get(struct plan *plan);
void plan__put(struct plan *plan);
size_t plan__size(const struct plan *plan);

/* Whether no instruction in the page of the one at @ip is known to lead to it. */
bool plan__enters_page(const struct plan *plan, u64 ip);

/* Finds the rule for @regs. Its terms can then be had from @evaluation. */
const struct rule *plan__choose(const struct plan *plan, const struct registers *regs,
				struct evaluation *evaluation);

#endif /* __PERF_MEMLOC_PLAN_H */
