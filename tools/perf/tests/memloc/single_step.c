// SPDX-License-Identifier: GPL-2.0
/*
 * Stops real code after every instruction, as the timer might, and checks each
 * address that the sampler gives against the accesses that the code really made.
 * Those come from Zydis's own arithmetic on the registers before each step.
 *
 * The code is stepped in bursts. As in a recording, it has run on for a while when
 * the sampler gets the registers. MEMLOC_STEP_COMMAND names a shell command to step
 * in place of the C library, and MEMLOC_STEP_BURSTS the number of bursts.
 */
#include <regex.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <asm/perf_regs.h>
#include <Zydis/Zydis.h>
#include "util/debug.h"
#include "util/machine.h"
#include "util/sample.h"
#include "util/time-utils.h"
#include "memloc/model/space.h"
#include "memloc/perfdata/timer_sample.h"
#include "memloc/record/proc.h"
#include "memloc/sampler/timer.h"
#include "suites.h"

#define BURSTS		20
#define STEPS		3000
/* How far ahead a chased access may be. */
#define AHEAD		500
#define START_US	100000
#define PAUSE_US	2500

struct step {
	struct user_regs_struct	regs;
	u64			touched[2];
};

struct tally {
	int accesses, found;
	int claims[TIMER_ADDR_MAX], wrong[TIMER_ADDR_MAX];
	int all_claims, all_wrong;
};

static int compare_ints(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void __noreturn run_library_code(void)
{
	unsigned int seed = 1;
	void *tree = NULL;
	char text[64];
	int keys[16];
	regex_t regex;

	regcomp(&regex, "[0-9]+\\.[1-5]", REG_EXTENDED);
	for (;;) {
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			keys[i] = rand_r(&seed);
		qsort(keys, ARRAY_SIZE(keys), sizeof(*keys), compare_ints);
		tsearch(memcpy(malloc(sizeof(keys)), keys, sizeof(keys)), &tree, compare_ints);
		snprintf(text, sizeof(text), "%d %f", keys[0], keys[1] / 7.0);
		regexec(&regex, text, 0, NULL, 0);
	}
}

/* Returns once the child runs the code that is to be stepped. */
static pid_t start_child(void)
{
	const char *command = getenv("MEMLOC_STEP_COMMAND");
	char *script = NULL;
	pid_t child = fork();
	clockid_t clock;

	if (!child && !command)
		run_library_code();
	if (!child) {
		if (asprintf(&script, "exec %s >/dev/null", command) > 0)
			execlp("sh", "sh", "-c", script, NULL);
		_exit(1);
	}
	if (child < 0 || clock_getcpuclockid(child, &clock))
		return -1;
	for (struct timespec used = {}; !used.tv_sec && used.tv_nsec / NSEC_PER_USEC < START_US;) {
		usleep(PAUSE_US);
		if (waitpid(child, NULL, WNOHANG) || clock_gettime(clock, &used))
			return -1;
	}
	return child;
}

static void step__note_accesses(struct step *step, pid_t child)
{
	const struct user_regs_struct *r = &step->regs;
	const u64 gprs[] = { r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
			     r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 };
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct iovec here = { bytes, sizeof(bytes) }, there = { (void *)r->rip, sizeof(bytes) };
	ZydisRegisterContext context = {};
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction info;
	ZydisDecoder decoder;
	int nr = 0;

	memset(step->touched, 0, sizeof(step->touched));
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (process_vm_readv(child, &here, 1, &there, 1, 0) <= 0 ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, sizeof(bytes), &info, ops)))
		return;
	memcpy(&context.values[ZYDIS_REGISTER_RAX], gprs, sizeof(gprs));

	for (int i = 0; i < info.operand_count; i++) {
		const ZydisDecodedOperand *op = &ops[i];

		if (op->type != ZYDIS_OPERAND_TYPE_MEMORY || !op->actions || nr == 2 ||
		    info.mnemonic == ZYDIS_MNEMONIC_NOP)
			continue;
		ZydisCalcAbsoluteAddressEx(&info, op, r->rip, &context, &step->touched[nr]);
		if (op->mem.base == ZYDIS_REGISTER_RSP &&
		    op->actions == ZYDIS_OPERAND_ACTION_WRITE &&
		    op->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
			step->touched[nr] -= 8;
		nr++;
	}
}

static bool step_burst(pid_t child, struct step *steps)
{
	if (ptrace(PTRACE_SEIZE, child, NULL, NULL) || ptrace(PTRACE_INTERRUPT, child, NULL, NULL))
		return false;
	waitpid(child, NULL, 0);
	for (struct step *step = steps; step < steps + STEPS; step++) {
		if (ptrace(PTRACE_GETREGS, child, NULL, &step->regs))
			return false;
		step__note_accesses(step, child);
		ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
		waitpid(child, NULL, 0);
	}
	return !ptrace(PTRACE_DETACH, child, NULL, NULL);
}

/* Gives the sampler a timer sample with the registers of @step. */
static enum timer_addr step__sample(const struct step *step, struct timer_sampler *sampler,
				    const struct space *space, struct perf_sample *sample)
{
	const struct user_regs_struct *r = &step->regs;
	u64 values[PERF_REG_X86_64_MAX] = {
		r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, r->rip, r->eflags,
		[PERF_REG_X86_R8] = r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
	};
	struct timer_facts facts;
	struct regs_dump *regs;

	perf_sample__init(sample, /*all=*/true);
	sample->ip = r->rip;
	sample->tid = space->pid;
	sample->time = r->rip;
	sample->cpumode = PERF_RECORD_MISC_USER;
	regs = perf_sample__user_regs(sample);
	regs->abi = PERF_SAMPLE_REGS_ABI_64;
	regs->mask = BIT_ULL(PERF_REG_X86_64_MAX) - 1;
	regs->regs = values;

	timer_sampler__resolve(sampler, space, sample, &facts);
	perf_sample__exit(sample);
	return facts.how;
}

static bool step__made_access(const struct step *step, const struct perf_sample *sample,
			      enum timer_addr how)
{
	int from = how == TIMER_ADDR_STALLED || how == TIMER_ADDR_RELOADED ? -2 : 0;
	int to = how == TIMER_ADDR_CHASED ? AHEAD : 0;

	for (int i = from; i <= to; i++) {
		if (step[i].regs.rip == sample->ip &&
		    (step[i].touched[0] == sample->addr || step[i].touched[1] == sample->addr))
			return true;
	}
	return false;
}

static void tally__add(struct tally *tally, const struct step *step, struct timer_sampler *sampler,
		       const struct space *space)
{
	struct perf_sample sample;
	enum timer_addr how;

	how = step__sample(step, sampler, space, &sample);
	tally->accesses += !!step[-1].touched[0];
	if (!sample.addr)
		return;

	tally->claims[how]++;
	tally->all_claims++;
	tally->found += step[-1].touched[0] && sample.ip == step[-1].regs.rip;
	if (step__made_access(step, &sample, how))
		return;
	tally->wrong[how]++;
	if (tally->all_wrong++ < 20)
		pr_debug("at %#llx after %#llx: no access to %#lx by %#lx (reason %d)\n",
			 step->regs.rip, step[-1].regs.rip, sample.addr, sample.ip, how);
}

static bool trace(pid_t child, int bursts, struct tally *tally)
{
	struct timer_sampler *sampler = timer_sampler__new(PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE);
	struct machine machine = { .root_dir = (char *)"", .pid = HOST_KERNEL_ID };
	struct step *steps = calloc(STEPS, sizeof(*steps));
	struct spaces spaces;

	spaces__init(&spaces);
	for (; sampler && steps && bursts && step_burst(child, steps); bursts--) {
		spaces__read_proc(&spaces, &machine, child, child);
		usleep(PAUSE_US);
		timer_sampler__begin(sampler, rdclock() + 10 * NSEC_PER_SEC);
		for (const struct step *step = steps + 2; step < steps + STEPS - AHEAD; step++)
			tally__add(tally, step, sampler, spaces__find(&spaces, child));
	}
	spaces__exit(&spaces);
	timer_sampler__delete(sampler);
	free(steps);
	return !bursts;
}

static int test__memloc_single_step(struct test_suite *test __maybe_unused,
				    int subtest __maybe_unused)
{
	const char *bursts = getenv("MEMLOC_STEP_BURSTS");
	pid_t child = start_child();
	struct tally tally = {};
	bool traced;

	TEST_ASSERT_VAL("cannot start", child > 0);
	traced = trace(child, bursts ? atoi(bursts) : BURSTS, &tally);
	if (!waitpid(child, NULL, WNOHANG)) {
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}

	for (int how = 0; how < TIMER_ADDR_MAX; how++) {
		if (tally.claims[how])
			pr_debug("reason %d: %d wrong of %d\n", how, tally.wrong[how],
				 tally.claims[how]);
	}
	pr_debug("%d of %d addresses are wrong; %d of %d accesses were found\n",
		 tally.all_wrong, tally.all_claims, tally.found, tally.accesses);

	TEST_ASSERT_VAL("cannot single-step", traced);
	TEST_ASSERT_VAL("addresses were invented", tally.all_wrong * 1000 <= tally.all_claims);
	TEST_ASSERT_VAL("too few accesses were found",
			tally.accesses && tally.found * 10 >= tally.accesses * 7);
	return TEST_OK;
}

DEFINE_SUITE("memloc: single-stepped library code", memloc_single_step);
