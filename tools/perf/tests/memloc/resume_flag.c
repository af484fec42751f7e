// SPDX-License-Identifier: GPL-2.0
/*
 * Constructed samples of a thread that stands at a 'rep movsb' or a store. The resume flag
 * is set in each, as it is on Intel's CPUs whether or not a 'rep' instruction faulted.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <asm/perf_regs.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/machine.h"
#include "util/sample.h"
#include "util/time-utils.h"
#include "memloc/model/space.h"
#include "memloc/perfdata/timer_sample.h"
#include "memloc/record/proc.h"
#include "memloc/sampler/timer.h"
#include "suites.h"

#define RESUME_FLAG	BIT(16)
#define HANDLER		0xffffffff81000100
#define IN_HANDLER	0xffffffff81000140
#define IN_SOFTIRQ	0xffffffff81000240

static const char kallsyms[] =
	"ffffffff81000100 T exc_page_fault\n"
	"ffffffff81000200 T handle_softirqs\n";

enum { COPY, STORE };

/* Returns the address of one of two instructions, which never run. */
static noinline u64 instruction(int which)
{
	u64 at[2];

	asm volatile("lea 1f(%%rip), %0; lea 2f(%%rip), %1; test %0, %0; jnz 3f\n"
		     "1: rep movsb\n"
		     "2: movb %%al, (%%rdi)\n"
		     "3:" : "=r" (at[COPY]), "=r" (at[STORE]) : : "cc");
	return at[which];
}

static char data[3 * 4096] __aligned(4096);

/* @caller is the kernel's function above the sampled one, or 0 if there is no call chain. */
static const struct example {
	int		instruction;
	u64		caller;
	int		offset;
	bool		in_fault, in_user_mode;
} examples[] = {
	{ COPY, IN_SOFTIRQ, 1000, false, false },
	{ COPY, IN_SOFTIRQ, 4096, false, false },
	{ COPY, IN_HANDLER, 1000, true, false },
	{ COPY, 0, 1000, false, false },
	{ COPY, 0, 4096, true, false },
	{ STORE, 0, 1000, true, false },
	{ STORE, 0, 1000, true, true },
	{ COPY, 0, 4096, false, true },
};

static bool example__holds(const struct example *example, struct timer_sampler *sampler,
			   const struct space *space)
{
	u64 chain[] = { 3, PERF_CONTEXT_KERNEL, 0xffffffff81000900, example->caller };
	u64 values[PERF_REG_X86_64_MAX] = {
		[PERF_REG_X86_CX] = 100,
		[PERF_REG_X86_SI] = (u64)data + 2 * 4096 + 500,
		[PERF_REG_X86_DI] = (u64)data + example->offset,
		[PERF_REG_X86_IP] = instruction(example->instruction),
		[PERF_REG_X86_FLAGS] = RESUME_FLAG,
	};
	struct perf_sample sample = {
		.ip = example->in_user_mode ? values[PERF_REG_X86_IP] : chain[2],
		.tid = space->pid,
		.cpumode = example->in_user_mode ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
		.callchain = example->caller ? (void *)chain : NULL,
	};
	struct regs_dump *regs = perf_sample__user_regs(&sample);
	struct timer_facts facts;

	regs->abi = PERF_SAMPLE_REGS_ABI_64;
	regs->mask = BIT_ULL(PERF_REG_X86_64_MAX) - 1;
	regs->regs = values;
	timer_sampler__resolve(sampler, space, &sample, &facts);
	perf_sample__exit(&sample);
	if (example->in_user_mode && !example->in_fault)
		return !(facts.flags & TIMER_IN_FAULT) && sample.cpumode == PERF_RECORD_MISC_USER;
	if (example->in_user_mode &&
	    (sample.misc != PERF_RECORD_MISC_KERNEL || sample.ip != HANDLER))
		return false;
	return !!(facts.flags & TIMER_IN_FAULT) == example->in_fault &&
	       sample.addr == (example->in_fault ? values[PERF_REG_X86_DI] : 0);
}

static int test__memloc_resume_flag(struct test_suite *test __maybe_unused,
				    int subtest __maybe_unused)
{
	struct timer_sampler *sampler = timer_sampler__new(PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE);
	struct machine machine = { .root_dir = (char *)"", .pid = HOST_KERNEL_ID };
	char path[] = "/tmp/perf-kallsyms-XXXXXX";
	int fd = mkstemp(path), status = TEST_OK;
	struct spaces spaces;

	TEST_ASSERT_VAL("setup", sampler && fd >= 0 && dprintf(fd, "%s", kallsyms) > 0);
	if (!timer_sampler__use_chains(sampler, path))
		status = TEST_FAIL;
	close(fd);
	unlink(path);

	spaces__init(&spaces);
	TEST_ASSERT_VAL("maps", spaces__read_proc(&spaces, &machine, getpid(), getpid()));
	timer_sampler__begin(sampler, rdclock() + 10 * NSEC_PER_SEC);
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		if (example__holds(&examples[i], sampler, spaces__find(&spaces, getpid())))
			continue;
		pr_debug("example %zu is wrong\n", i);
		status = TEST_FAIL;
	}
	spaces__exit(&spaces);
	timer_sampler__delete(sampler);
	return status;
}

DEFINE_SUITE("memloc: the resume flag alone is no page fault", memloc_resume_flag);
