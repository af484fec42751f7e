// SPDX-License-Identifier: GPL-2.0
/*
 * A sample's calls come from two places: the chain of frame pointers that the kernel
 * followed, and a copy of the user's stack. With --call-graph dwarf, the chain has only
 * the kernel's part. With -g it has all, but skips the caller of any function that keeps
 * no frame pointer, such as memcpy(). For those, the timer keeps the top of the stack.
 */
#include <errno.h>
#include "util/callchain.h"
#include "util/event.h"
#include "util/machine.h"
#include "util/sample.h"
#include "memloc/compat.h"
#include "memloc/model/locator.h"
#include "memloc/read/access.h"
#include "memloc/read/call_graph.h"

#define MAX_DEPTH	1024

/* One sample's calls, while they are gathered. The innermost comes first. */
struct calls {
	struct locator		*locator;
	struct machine		*machine;
	const struct perf_sample *sample;
	size_t			nr;
	struct instruction	code[MAX_DEPTH];
};

void call_graph__init(struct call_graph *graph)
{
	call_stacks__init(&graph->stacks);
	unwinder__init(&graph->unwinder);
}

void call_graph__exit(struct call_graph *graph)
{
	unwinder__exit(&graph->unwinder);
	call_stacks__exit(&graph->stacks);
}

/* Where a program keeps no frame pointers, the kernel follows any number. That ends here. */
static bool calls__add(struct calls *calls, u8 cpumode, u64 ip)
{
	struct instruction code = locator__find_code(calls->locator, calls->machine,
						     calls->sample->pid, cpumode, ip);

	if (calls->nr == MAX_DEPTH || (calls->nr && !code.map && cpumode == PERF_RECORD_MISC_USER))
		return false;
	calls->code[calls->nr++] = code;
	return true;
}

/* The part of the kernel's chain that follows the marker @context. Returns its length. */
static size_t chain__part(const struct ip_callchain *chain, u64 context, const u64 **part)
{
	size_t first = 0, end;

	while (first < chain->nr && chain->ips[first++] != context)
		;
	for (end = first; end < chain->nr && chain->ips[end] < PERF_CONTEXT_MAX; end++)
		;
	*part = chain->ips + first;
	return end - first;
}

static void calls__add_callers(struct calls *calls, u8 cpumode, const u64 *part, size_t nr)
{
	for (size_t i = 1; i < nr && calls__add(calls, cpumode, part[i] - 1); i++)
		;
}

static bool can_unwind(struct machine *machine, const struct perf_sample *sample)
{
	return sample->user_stack.size && machine__is_x86_64(machine);
}

static void calls__add_user(struct calls *calls, struct unwinder *unwinder, u64 sample_type)
{
	const struct perf_sample *sample = calls->sample;
	struct regs_dump *regs = sample_type & PERF_SAMPLE_REGS_USER ? sample->user_regs : NULL;
	const u64 *chain;
	size_t nr = chain__part(sample->callchain, PERF_CONTEXT_USER, &chain);
	u64 *ip = &unwinder->regs[UNWIND_IP];

	if (regs && regs->abi != PERF_SAMPLE_REGS_ABI_64)
		regs = NULL;
	if (!can_unwind(calls->machine, sample)) {
		if (nr && calls__add(calls, PERF_RECORD_MISC_USER, chain[0]))
			calls__add_callers(calls, PERF_RECORD_MISC_USER, chain, nr);
		return;
	}

	unwinder__start(unwinder, nr ? chain[0] : 0, regs, &sample->user_stack);
	do {
		/* From here on, the chain has it all. */
		if (unwinder->returning && nr > 1 && *ip == chain[1])
			break;
		if (!*ip || !calls__add(calls, PERF_RECORD_MISC_USER, *ip - unwinder->returning))
			return;
	} while (unwinder__step(unwinder, calls->code[calls->nr - 1]));
	calls__add_callers(calls, PERF_RECORD_MISC_USER, chain, nr);
}

int call_graph__resolve(struct call_graph *graph, struct locator *locator, struct machine *machine,
			const struct perf_sample *sample, struct access *access)
{
	struct calls calls;
	const u64 *chain;
	size_t nr;

	if (!sample->callchain)
		return 0;
	calls.locator = locator;
	calls.machine = machine;
	calls.sample = sample;
	calls.nr = 0;

	nr = chain__part(sample->callchain, PERF_CONTEXT_KERNEL, &chain);
	if (access->in_kernel) {
		calls.nr = 1;
		calls__add_callers(&calls, PERF_RECORD_MISC_KERNEL, chain, nr);
	}
	calls__add_user(&calls, &graph->unwinder, access->source->sample_type);

	/* The thread stopped a little after the instruction that the sample is about. */
	calls.code[0] = access->code;
	access->stack = call_stacks__findnew(&graph->stacks, calls.code, calls.nr ?: 1);
	return access->stack ? 0 : -ENOMEM;
}
