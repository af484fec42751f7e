// SPDX-License-Identifier: GPL-2.0
/*
 * Stops real code after every instruction, as the timer might, and checks each
 * address that the sampler gives against the accesses that the code really made.
 * Those come from Zydis's own arithmetic on the registers before each step.
 */
#include <regex.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/machine.h"
#include "memloc/model/space.h"
#include "memloc/record/proc.h"
#include "memloc/sampler/code.h"
#include "memloc/sampler/snapshot.h"
#include "memloc/sampler/x86/stop.h"
#include "suites.h"

#define STEPS	60000
/* How far ahead a chased access may be. */
#define AHEAD	256

struct step {
	u64		ip;
	u64		touched[2];
	struct timer_access	claimed;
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

	ptrace(PTRACE_TRACEME, 0, NULL, NULL);
	raise(SIGSTOP);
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

static struct x86_state state_of(const struct user_regs_struct *r)
{
	return (struct x86_state){
		.gpr = { r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
			 r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 },
		.known = 0xffff,
		.flags = r->eflags,
		.known_flags = ~0U,
	};
}

static void step__note_accesses(struct step *step, pid_t child, const struct x86_state *state)
{
	ZydisRegisterContext context = {};
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct x86_insn insn;
	int nr = 0;

	if (!read_process(child, step->ip, bytes, sizeof(bytes)) ||
	    !x86_insn__decode(&insn, bytes, sizeof(bytes), step->ip))
		return;
	for (int gpr = 0; gpr < GPR_COUNT; gpr++)
		context.values[ZYDIS_REGISTER_RAX + gpr] = state->gpr[gpr];

	x86_insn__for_each_op(&insn, op) {
		if (op->type != ZYDIS_OPERAND_TYPE_MEMORY || !op->actions || nr == 2)
			continue;
		ZydisCalcAbsoluteAddressEx(&insn.info, op, step->ip, &context, &step->touched[nr]);
		if (op->mem.base == ZYDIS_REGISTER_RSP &&
		    op->actions == ZYDIS_OPERAND_ACTION_WRITE &&
		    op->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
			step->touched[nr] -= 8;
		nr++;
	}
}

static bool trace(pid_t child, struct step *steps)
{
	struct machine machine = { .root_dir = (char *)"", .pid = HOST_KERNEL_ID };
	struct user_regs_struct regs;
	struct code_cache code = {};
	struct spaces spaces;
	int nr = 0;

	spaces__init(&spaces);
	code_cache__init(&code);
	waitpid(child, NULL, 0);
	spaces__read_proc(&spaces, &machine, child, child);

	for (; nr < STEPS && !ptrace(PTRACE_GETREGS, child, NULL, &regs); nr++) {
		struct stop stop = { .ip = regs.rip, .state = state_of(&regs) };

		steps[nr].ip = regs.rip;
		step__note_accesses(&steps[nr], child, &stop.state);
		if (code_cache__find(&code, spaces__find(&spaces, child), child, &stop) ==
		    TIMER_ADDR_STALLED)
			steps[nr].claimed = stop__access(&stop);

		ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
		waitpid(child, NULL, 0);
	}
	code_cache__exit(&code);
	spaces__exit(&spaces);
	return nr == STEPS;
}

static bool claim_is_true(const struct step *step)
{
	const struct timer_access *claim = &step->claimed;
	int from = claim->how == TIMER_ADDR_STALLED ? -2 : 0;
	int to = claim->how == TIMER_ADDR_CHASED ? AHEAD : 0;

	for (int i = from; i <= to; i++) {
		if (step[i].ip == claim->ip &&
		    (step[i].touched[0] == claim->addr || step[i].touched[1] == claim->addr))
			return true;
	}
	return false;
}

static int test__memloc_single_step(struct test_suite *test __maybe_unused,
				    int subtest __maybe_unused)
{
	struct step *steps = calloc(STEPS, sizeof(*steps));
	int claims = 0, wrong = 0, accesses = 0, found = 0;
	pid_t child = fork();
	bool traced;

	TEST_ASSERT_VAL("cannot start", steps && child >= 0);
	if (!child)
		run_library_code();
	traced = trace(child, steps);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	for (const struct step *step = steps + 2; step < steps + STEPS - AHEAD; step++) {
		claims += !!step->claimed.addr;
		if (step->claimed.addr && !claim_is_true(step) && wrong++ < 10)
			pr_debug("at %#lx after %#lx: no access to %#lx by %#lx (reason %d)\n",
				 step->ip, step[-1].ip, step->claimed.addr, step->claimed.ip,
				 step->claimed.how);
		accesses += !!step[-1].touched[0];
		found += step[-1].touched[0] && step->claimed.ip == step[-1].ip &&
			 step->claimed.addr;
	}
	free(steps);
	pr_debug("%d of %d addresses are wrong; %d of %d accesses were found\n",
		 wrong, claims, found, accesses);

	TEST_ASSERT_VAL("cannot single-step", traced);
	TEST_ASSERT_VAL("addresses were invented", wrong * 1000 <= claims);
	TEST_ASSERT_VAL("too few accesses were found", accesses && found * 10 >= accesses * 7);
	return TEST_OK;
}

DEFINE_SUITE("memloc: single-stepped library code", memloc_single_step);
