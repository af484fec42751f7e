// SPDX-License-Identifier: GPL-2.0
/*
 * What the kernel was doing with the program's memory: handling a page fault, or copying.
 * Its registers and its call chain show that. Nothing of either reaches the file.
 */
#include <string.h>
#include <linux/bitops.h>
#include <linux/bits.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <asm/perf_regs.h>
#include <symbol/kallsyms.h>
#include "util/event.h"
#include "util/sample.h"
#include "memloc/model/space.h"
#include "memloc/perfdata/timer_sample.h"
#include "memloc/sampler/in_kernel.h"
#include "memloc/sampler/x86/formula.h"

/* With SMAP, the kernel sets this flag for just as long as it accesses the user's memory. */
#define ALIGNMENT_CHECK	BIT(18)
/* A greater number beside a pointer is a length, and not a count of iovecs. */
#define MAX_IOVECS	1024

/* No register marks a fault. The second also has those that mlock() or O_DIRECT provokes. */
static const char * const handler_names[NR_FAULT_HANDLERS] = {
	"exc_page_fault", "handle_mm_fault",
};

/* The symbols come in the order of their addresses, so a function ends at the next one. */
static int note_symbol(void *arg, const char *name, char type __maybe_unused, u64 start)
{
	struct kernel_sampler *kernel = arg;
	bool done = true;

	for (int i = 0; i < NR_FAULT_HANDLERS; i++) {
		typeof(*kernel->handlers) *handler = &kernel->handlers[i];

		if (!handler->start && !strcmp(name, handler_names[i]))
			handler->start = start;
		else if (handler->start && !handler->end && start > handler->start)
			handler->end = start;
		done &= !!handler->end;
	}
	return done;
}

bool kernel_sampler__find_handlers(struct kernel_sampler *kernel, const char *kallsyms)
{
	kallsyms__parse(kallsyms, kernel, note_symbol);
	return kernel->handlers[0].end || kernel->handlers[1].end;
}

int kernel_sampler__in_fault(const struct kernel_sampler *kernel, const struct ip_callchain *chain)
{
	if (!(kernel->handlers[0].end || kernel->handlers[1].end) || !chain || !chain->nr ||
	    chain->ips[0] != PERF_CONTEXT_KERNEL)
		return -1;
	for (u64 at = 1; at < chain->nr && chain->ips[at] < PERF_CONTEXT_MAX; at++) {
		for (int i = 0; i < NR_FAULT_HANDLERS; i++) {
			if (chain->ips[at] >= kernel->handlers[i].start &&
			    chain->ips[at] < kernel->handlers[i].end)
				return 1;
		}
	}
	return 0;
}

u64 kernel_sampler__registers(void)
{
	return BIT_ULL(PERF_REG_X86_AX) | BIT_ULL(PERF_REG_X86_CX) | BIT_ULL(PERF_REG_X86_SI) |
	       BIT_ULL(PERF_REG_X86_DI) | BIT_ULL(PERF_REG_X86_FLAGS);
}

static u64 regs__value(const struct regs_dump *regs, int id)
{
	return regs->regs[hweight64(regs->mask & (BIT_ULL(id) - 1))];
}

/* How many copies were sampled since the last one in this page. */
static u32 kernel_sampler__reuse(struct kernel_sampler *kernel, u64 space_id, u64 addr)
{
	u64 page = addr / SZ_4K + (space_id << 40);
	struct copied_page *slot = &kernel->pages[hash_64(page, ilog2(ARRAY_SIZE(kernel->pages)))];
	struct copied_page last = *slot;

	*slot = (struct copied_page){ .tag = page, .copy = kernel->copies };
	return last.copy && last.tag == slot->tag ? slot->copy - last.copy : TIMER_NO_REUSE;
}

/* All of the kernel's routines for this keep their pointers where 'rep movs' and 'stos' do. */
bool kernel_sampler__find_copy(struct kernel_sampler *kernel, struct perf_sample *sample,
			       const struct space *space, struct kernel_copy *copy)
{
	const struct regs_dump *regs = perf_sample__intr_regs(sample);
	u64 needed = kernel_sampler__registers(), from, to, other;
	bool done;

	if (!space || !regs->abi || (regs->mask & needed) != needed ||
	    !(regs__value(regs, PERF_REG_X86_FLAGS) & ALIGNMENT_CHECK))
		return false;
	/* With nothing left, the pointers are just past the buffers. */
	done = !regs__value(regs, PERF_REG_X86_CX);
	from = regs__value(regs, PERF_REG_X86_SI) - done;
	to = regs__value(regs, PERF_REG_X86_DI) - done;

	*copy = (s64)to < 0 ? (struct kernel_copy){ from, PERF_MEM_OP_LOAD, 0 } :
			      (struct kernel_copy){ to, PERF_MEM_OP_STORE, 0 };
	other = (s64)to < 0 ? to : from;
	if ((s64)copy->addr < 0 || !space__find(space, copy->addr))
		return false;
	/* To clear, it stores ax, which is 0. What is left in si then means nothing. */
	if ((s64)other >= 0 && regs__value(regs, PERF_REG_X86_AX))
		return false;

	kernel->copies++;
	copy->reuse = kernel_sampler__reuse(kernel, space->id, copy->addr);
	if ((s64)other < 0) {
		u32 reuse = kernel_sampler__reuse(kernel, 0, other);

		copy->reuse = max(copy->reuse, reuse);
	}
	return true;
}

/*
 * A sample does not say which call it is. But nearly all that touch much memory take a
 * pointer and a length, as their first arguments or after a descriptor.
 */
u64 system_call__buffer(const struct registers *regs, const struct space *space)
{
	const u64 arguments[] = { regs->input[GPR_DI], regs->input[GPR_SI], regs->input[GPR_DX] };

	/* The instruction 'syscall' leaves its return address in cx. */
	if (!space || regs->input[GPR_CX] != regs->input[INPUT_IP])
		return 0;
	for (const u64 *pair = arguments; pair + 1 < arguments + ARRAY_SIZE(arguments); pair++) {
		if (pair[1] > MAX_IOVECS && space__find(space, pair[0]) &&
		    space__find(space, pair[0] + pair[1] - 1))
			return pair[0];
	}
	return 0;
}
