// SPDX-License-Identifier: GPL-2.0
/* Turns a timer sample, which has registers, into a memory sample, which has an address. */
#include <stdlib.h>
#include <linux/bitops.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <asm/perf_regs.h>
#include "util/event.h"
#include "util/sample.h"
#include "memloc/model/space.h"
#include "memloc/sampler/code.h"
#include "memloc/sampler/in_kernel.h"
#include "memloc/sampler/reload.h"
#include "memloc/sampler/remote.h"
#include "memloc/sampler/returns.h"
#include "memloc/sampler/snapshot.h"
#include "memloc/sampler/timer.h"

/* The report reads no code for an instruction with fewer samples. */
#define SAVE_AFTER	3

/* The sampled register that gives each input. */
static const u8 perf_reg_of[] = {
	PERF_REG_X86_AX, PERF_REG_X86_CX, PERF_REG_X86_DX, PERF_REG_X86_BX,
	PERF_REG_X86_SP, PERF_REG_X86_BP, PERF_REG_X86_SI, PERF_REG_X86_DI,
	PERF_REG_X86_R8, PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11,
	PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
	[INPUT_FLAGS] = PERF_REG_X86_FLAGS,
	[INPUT_IP] = PERF_REG_X86_IP,
};

/**
 * struct timer_sampler - What the sampler keeps from one sample to the next.
 * @ops: The kinds of access to keep, as PERF_MEM_OP_* bits.
 * @mask: The registers that the last sample had.
 * @position: The place among those of each register in perf_reg_of[].
 * @regs: Their values.
 * @code: The code that samples have hit, with its plans.
 * @remote: The process of the current sample.
 * @reloader: Recovers the addresses that loads have overwritten.
 * @returns: Knows return addresses.
 * @kernel: Makes sense of the samples in the kernel.
 * @unsaved: The last sample's plan, if its code is to be saved. Otherwise NULL.
 * @unsaved_base: The address at which that code starts.
 */
struct timer_sampler {
	unsigned int		ops;
	u64			mask;
	u8			position[ARRAY_SIZE(perf_reg_of)];
	struct registers	regs;
	struct code_cache	*code;
	struct remote		remote;
	struct reloader		reloader;
	struct returns		returns;
	struct kernel_sampler	kernel;
	const struct plan	*unsaved;
	u64			unsaved_base;
};

/**
 * struct timer_access - The memory access that a timer sample stands for.
 * @how: Where the address came from, or why there is none.
 * @ip: The address of the accessing instruction, or the sample's if there is none.
 * @addr: The address of the data, or 0 if @how gives a reason for none.
 * @base: With no @addr, the address of the array that was indexed or passed to a call, or 0.
 * @step: The bytes by which a loop advances @addr, or 0.
 * @iterations: As in struct timer_facts.
 * @progress: As in struct timer_facts.
 * @copy_reuse: As in struct timer_facts.
 * @op: The PERF_MEM_OP_* bits of the access, or 0 if the instruction is not known.
 * @locked: The access is atomic.
 * @assumed: The address is not proven; see TIMER_ASSUMED.
 * @in_fault: The sample is the kernel's, which was handling a fault of the access.
 */
struct timer_access {
	enum timer_addr	how;
	u64		ip;
	u64		addr, base;
	s32		step;
	u8		iterations;
	u32		progress, copy_reuse;
	unsigned int	op;
	bool		locked;
	bool		assumed;
	bool		in_fault;
};

struct timer_sampler *timer_sampler__new(unsigned int ops)
{
	struct timer_sampler *timer = calloc(1, sizeof(*timer));

	if (timer)
		timer->code = code_cache__new();
	if (!timer || !timer->code) {
		free(timer);
		return NULL;
	}
	timer->ops = ops;
	return timer;
}

void timer_sampler__delete(struct timer_sampler *timer)
{
	if (!timer)
		return;
	reloader__exit(&timer->reloader);
	returns__exit(&timer->returns);
	remote__exit(&timer->remote);
	code_cache__delete(timer->code);
	free(timer);
}

u64 timer_sampler__registers(void)
{
	u64 mask = 0;

	for (size_t i = 0; i < ARRAY_SIZE(perf_reg_of); i++)
		mask |= BIT_ULL(perf_reg_of[i]);
	return mask;
}

u64 timer_sampler__frame_registers(void)
{
	return BIT_ULL(PERF_REG_X86_BP) | BIT_ULL(PERF_REG_X86_SP) | BIT_ULL(PERF_REG_X86_IP);
}

u64 timer_sampler__kernel_registers(void)
{
	return kernel_sampler__registers();
}

bool timer_sampler__use_chains(struct timer_sampler *timer, const char *kallsyms)
{
	return kernel_sampler__find_handlers(&timer->kernel, kallsyms);
}

static void timer_sampler__read_registers(struct timer_sampler *timer, struct perf_sample *sample,
					  struct registers *regs)
{
	const struct regs_dump *dump = perf_sample__user_regs(sample);

	for (size_t i = 0; dump->mask != timer->mask && i < ARRAY_SIZE(perf_reg_of); i++)
		timer->position[i] = hweight64(dump->mask & (BIT_ULL(perf_reg_of[i]) - 1));
	timer->mask = dump->mask;

	for (size_t i = 0; i < ARRAY_SIZE(perf_reg_of); i++)
		regs->input[i] = dump->regs[timer->position[i]];

	/* Nothing tells which side a copy waits for, so each gets half of the samples. */
	if (timer->ops == (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE))
		regs->input[INPUT_PREFERS_STORE] = __builtin_parityll(sample->time);
	else
		regs->input[INPUT_PREFERS_STORE] = timer->ops == PERF_MEM_OP_STORE;
}

/* A value that is no address is the program's data, and must not reach the file. */
static void timer_sampler__check(struct timer_sampler *timer, struct timer_access *access)
{
	if (access->addr && remote__is_mapped(&timer->remote, access->addr))
		return;

	access->addr = 0;
	if (access->how == TIMER_ADDR_CHASED || access->how == TIMER_ADDR_RELOADED)
		access->how = TIMER_ADDR_OVERWRITTEN;
	else if (access->op & PERF_MEM_OP_PFETCH)
		access->how = TIMER_ADDR_NO_OPERAND;
	else
		access->how = TIMER_ADDR_UNMAPPED;
}

static struct timer_access timer_sampler__apply(struct timer_sampler *timer, struct plan *plan,
						const struct registers *regs)
{
	struct evaluation evaluation;
	const struct rule *rule = plan__choose(plan, regs, &evaluation);
	struct timer_access access = {
		.how = rule->how,
		.ip = regs->input[INPUT_IP] + rule->distance,
		.op = rule->op,
		.locked = rule->locked,
		.assumed = rule->assumed || plan->read_later,
	};

	if (access.how == TIMER_ADDR_RELOADED)
		access.addr = reloader__address(&timer->reloader, &timer->remote, plan, rule, regs);
	else
		access.addr = evaluation__value(&evaluation, rule->addr);
	if (timer_addr__has_address(access.how))
		timer_sampler__check(timer, &access);
	/* The count wraps around, so that each file of --switch-output gets the busy code. */
	if (plan->read_later && access.op && ++plan->uses == SAVE_AFTER) {
		timer->unsaved = plan;
		timer->unsaved_base = regs->input[INPUT_IP] - plan->offset;
	}

	if (!access.addr) {
		access.base = evaluation__value(&evaluation, rule->base);
		if (access.base && !space__find(timer->remote.space, access.base))
			access.base = 0;
	} else if (rule->advance) {
		access.progress = (s64)evaluation__value(&evaluation, rule->progress) /
				  rule->advance;
	} else if (rule->step && plan->terms[rule->step].unsure) {
		access.step = reload__step(&timer->remote, plan, rule, regs, access.addr);
	} else {
		/* Cutting it to 32 bits also gives the sign of a step in a 32-bit register. */
		access.step = evaluation__value(&evaluation, rule->step);
	}
	if ((access.step || access.progress) && rule->pace < 0)
		access.iterations = TIMER_NO_COUNTER;
	else if ((access.step || access.progress) && rule->pace)
		access.iterations =
			1 + fls64(llabs((s32)evaluation__value(&evaluation, rule->counter)) /
				  rule->pace);
	return access;
}

static bool starts_page(u64 addr)
{
	return addr % SZ_4K < 64;
}

/* Gives @access the address at which the instruction of @plan has faulted. */
static void timer_sampler__fault_address(struct timer_sampler *timer, struct plan *plan,
					 const struct registers *regs, struct timer_access *access)
{
	struct evaluation evaluation;
	u64 addr;

	/* At the first instruction to run in a page, it may be the code that faulted. */
	if (plan__enters_page(plan, regs->input[INPUT_IP]))
		return;

	evaluation__init(&evaluation, plan->terms, plan->nr_terms, regs);
	addr = evaluation__value(&evaluation, plan->fault.addr);
	if (addr && remote__is_mapped(&timer->remote, addr)) {
		access->addr = addr;
		access->op = plan->fault.op;
		access->locked = plan->fault.locked;
		access->assumed = plan->read_later;
	}
}

/*
 * A fault in user mode sets the resume flag in the registers with which the thread left
 * it. On Intel's CPUs, so does an interrupt within a 'rep' instruction. Unless the fault
 * is @certain, such an instruction must therefore have just come to a new page.
 */
static void timer_sampler__find_fault(struct timer_sampler *timer, const struct registers *regs,
				      bool certain, struct timer_access *access)
{
	u64 ip = regs->input[INPUT_IP];
	enum timer_addr why_not;
	struct plan *plan = code_cache__plan(timer->code, &timer->remote, ip, &why_not);

	access->in_fault = certain || !plan || !plan->repeats ||
			   starts_page(regs->input[GPR_DI]) || starts_page(regs->input[GPR_SI]);
	if (access->in_fault && plan)
		timer_sampler__fault_address(timer, plan, regs, access);
}

static void timer_sampler__in_kernel(struct timer_sampler *timer, struct perf_sample *sample,
				     const struct registers *regs, struct timer_access *access)
{
	int in_fault = kernel_sampler__in_fault(&timer->kernel, sample->callchain);
	struct kernel_copy copy;

	if (in_fault && (regs->input[INPUT_FLAGS] & RF)) {
		timer_sampler__find_fault(timer, regs, in_fault > 0, access);
	} else if (in_fault > 0) {
		access->in_fault = true;
		access->base = system_call__buffer(regs, timer->remote.space);
	} else if (kernel_sampler__find_copy(&timer->kernel, sample, timer->remote.space, &copy)) {
		access->how = TIMER_ADDR_COPIED;
		/* A copy is interrupted where it ends a page, whichever line it waited for. */
		access->base = copy.addr;
		access->op = copy.op;
		access->copy_reuse = copy.reuse;
	}
}

/*
 * A fault begins and ends with interrupts off. A tick that comes at its end is delivered in
 * user mode, before the instruction starts again, so the resume flag is still set. That time
 * is the handler's, and would otherwise pass for a cache miss of the instruction.
 */
static struct timer_access timer_sampler__after_fault(struct timer_sampler *timer,
						      struct plan *plan, struct perf_sample *sample)
{
	struct timer_access access = {
		.how = TIMER_ADDR_KERNEL,
		.ip = timer->kernel.handlers[0].start,
		.in_fault = true,
	};

	sample->ip = access.ip;
	sample->cpumode = PERF_RECORD_MISC_KERNEL;
	sample->misc = (sample->misc & ~PERF_RECORD_MISC_CPUMODE_MASK) | sample->cpumode;
	timer_sampler__fault_address(timer, plan, &timer->regs, &access);
	return access;
}

static struct timer_access timer_sampler__access(struct timer_sampler *timer,
						 struct perf_sample *sample)
{
	u64 abi = perf_sample__user_regs(sample)->abi;
	bool in_kernel = sample->cpumode != PERF_RECORD_MISC_USER || !abi;
	struct timer_access access = {
		.how = in_kernel ? TIMER_ADDR_KERNEL : TIMER_ADDR_32BIT,
		.ip = sample->ip,
	};
	struct registers *regs = &timer->regs;
	struct plan *plan;

	if (abi != PERF_SAMPLE_REGS_ABI_64)
		return access;
	timer_sampler__read_registers(timer, sample, regs);
	if (in_kernel) {
		timer_sampler__in_kernel(timer, sample, regs, &access);
		return access;
	}

	plan = code_cache__plan(timer->code, &timer->remote, regs->input[INPUT_IP], &access.how);
	if (plan && !plan->repeats && (regs->input[INPUT_FLAGS] & RF))
		return timer_sampler__after_fault(timer, plan, sample);
	return plan ? timer_sampler__apply(timer, plan, regs) : access;
}

bool timer_sampler__is_return_address(struct timer_sampler *timer, u64 word)
{
	return word && timer->remote.space && returns__has(&timer->returns, &timer->remote, word);
}

const u64 *timer_sampler__last_registers(const struct timer_sampler *timer)
{
	return timer->regs.input;
}

static void sample__set_access(struct perf_sample *sample, const struct timer_access *access)
{
	union perf_mem_data_src source = { .val = PERF_MEM_DATA_SRC_NONE };
	struct ip_callchain *chain = sample->callchain;

	if (access->op) {
		source.mem_op = access->op;
		source.mem_lock = access->locked ? PERF_MEM_LOCK_LOCKED : 0;
	}
	/* A call chain has a marker for the context, and then the IP again. */
	if (chain && chain->nr >= 2 && chain->ips[1] == sample->ip)
		chain->ips[1] = access->ip;

	sample->ip = access->ip;
	sample->addr = access->addr;
	sample->data_src = source.val;
}

void timer_sampler__begin(struct timer_sampler *timer, u64 deadline)
{
	timer->remote.round++;
	timer->remote.deadline = deadline;
}

bool timer_sampler__resolve(struct timer_sampler *timer, const struct space *space,
			    struct perf_sample *sample, struct timer_facts *facts)
{
	struct timer_access access;

	timer->remote.space = space;
	timer->remote.tid = sample->tid;
	timer->unsaved = NULL;
	access = timer_sampler__access(timer, sample);
	*facts = (struct timer_facts){
		.how = access.how,
		.flags = (access.addr && access.assumed ? TIMER_ASSUMED : 0) |
			 (access.in_fault ? TIMER_IN_FAULT : 0),
		.iterations = access.iterations,
		.step = access.step,
		.base = access.base,
		.copy_reuse = access.copy_reuse,
		.progress = access.progress,
	};
	if (access.op && !(access.op & timer->ops))
		return false;
	sample__set_access(sample, &access);
	return true;
}

int timer_sampler__save_code(struct timer_sampler *timer, const struct perf_sample *sample,
			     struct strbuf *out)
{
	return timer->unsaved ? snapshot__save_loop(timer->unsaved->cfg, timer->unsaved_base,
						    sample, out) : 0;
}
