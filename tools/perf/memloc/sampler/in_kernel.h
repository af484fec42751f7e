/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_IN_KERNEL_H
#define __PERF_MEMLOC_IN_KERNEL_H

#include <stdbool.h>
#include <linux/types.h>

struct ip_callchain;
struct perf_sample;
struct registers;
struct space;

#define NR_FAULT_HANDLERS	2

/**
 * struct kernel_sampler - What it takes to tell what the kernel did for a thread.
 * @handlers: The code of the functions that page faults go through. It is 0 if unknown.
 * @copies: How many samples were of a copy.
 * @pages: For the pages that were copied lately, the last such sample.
 */
struct kernel_sampler {
	struct {
		u64	start, end;
	} handlers[NR_FAULT_HANDLERS];
	u32	copies;
	struct copied_page {
		u32	tag, copy;
	} pages[1 << 15];
};

/**
 * struct kernel_copy - The kernel was copying to or from the user's memory, or clearing it.
 * @addr: An address in the user's buffer.
 * @op: PERF_MEM_OP_LOAD or PERF_MEM_OP_STORE, for that address.
 * @reuse: As @copy_reuse in struct timer_facts.
 */
struct kernel_copy {
	u64		addr;
	unsigned int	op;
	u32		reuse;
};

/* The kernel's registers that show a copy, as in sample_regs_intr. */
u64 kernel_sampler__registers(void);

/* Reads where faults are handled from @kallsyms. Returns false if it does not tell. */
bool kernel_sampler__find_handlers(struct kernel_sampler *kernel, const char *kallsyms);

/* Returns 1 if @chain leads through a page fault, 0 if not, or -1 if that is unknown. */
int kernel_sampler__in_fault(const struct kernel_sampler *kernel, const struct ip_callchain *chain);

/* Whether the kernel's registers in @sample show a copy with an address in @space. */
bool kernel_sampler__find_copy(struct kernel_sampler *kernel, struct perf_sample *sample,
			       const struct space *space, struct kernel_copy *copy);

/* The start of the buffer that a thread with the user registers @regs passed to a call, or 0. */
u64 system_call__buffer(const struct registers *regs, const struct space *space);

#endif /* __PERF_MEMLOC_IN_KERNEL_H */
