// SPDX-License-Identifier: GPL-2.0
/* Turns a timer sample, which has registers, into a memory sample, which has an address. */
#include <stdlib.h>
#include <linux/bitops.h>
#include <linux/bits.h>
#include <asm/perf_regs.h>
#include "util/event.h"
#include "util/sample.h"
#include "memloc/model/space.h"
#include "memloc/sampler/code.h"
#include "memloc/sampler/timer.h"
#include "memloc/sampler/x86/stop.h"

static const u8 perf_reg_of[GPR_COUNT] = {
	PERF_REG_X86_AX, PERF_REG_X86_CX, PERF_REG_X86_DX, PERF_REG_X86_BX,
	PERF_REG_X86_SP, PERF_REG_X86_BP, PERF_REG_X86_SI, PERF_REG_X86_DI,
	PERF_REG_X86_R8, PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11,
	PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
};

/**
 * struct timer_sampler - What the sampler keeps from one sample to the next.
 * @ops: The kinds of access to keep, as PERF_MEM_OP_* bits.
 * @code: The code that samples have hit.
 */
struct timer_sampler {
	unsigned int		ops;
	struct code_cache	code;
};

struct timer_sampler *timer_sampler__new(unsigned int ops)
{
	struct timer_sampler *timer = calloc(1, sizeof(*timer));

	if (!timer)
		return NULL;
	timer->ops = ops;
	code_cache__init(&timer->code);
	return timer;
}

void timer_sampler__delete(struct timer_sampler *timer)
{
	if (!timer)
		return;
	code_cache__exit(&timer->code);
	free(timer);
}

u64 timer_sampler__registers(void)
{
	u64 mask = BIT_ULL(PERF_REG_X86_FLAGS);

	for (int gpr = 0; gpr < GPR_COUNT; gpr++)
		mask |= BIT_ULL(perf_reg_of[gpr]);
	return mask;
}

static u64 regs__value(const struct regs_dump *regs, int reg)
{
	return regs->regs[hweight64(regs->mask & (BIT_ULL(reg) - 1))];
}

static struct timer_access timer_sampler__access(struct timer_sampler *timer,
						 const struct space *space,
						 struct perf_sample *sample)
{
	const struct regs_dump *regs = perf_sample__user_regs(sample);
	struct stop stop = { .ip = sample->ip, .prefer = timer->ops };
	struct timer_access access = { .ip = sample->ip };
	bool chased;

	if (sample->cpumode != PERF_RECORD_MISC_USER || regs->abi == PERF_SAMPLE_REGS_ABI_NONE)
		access.how = TIMER_ADDR_KERNEL;
	else if (regs->abi != PERF_SAMPLE_REGS_ABI_64)
		access.how = TIMER_ADDR_32BIT;
	else
		access.how = code_cache__find(&timer->code, space, sample->tid, &stop);
	if (access.how != TIMER_ADDR_STALLED)
		return access;

	for (int gpr = 0; gpr < GPR_COUNT; gpr++)
		stop.state.gpr[gpr] = regs__value(regs, perf_reg_of[gpr]);
	stop.state.flags = regs__value(regs, PERF_REG_X86_FLAGS);
	stop.state.known = BIT(GPR_COUNT) - 1;
	stop.state.known_flags = ~0U;

	/* Nothing tells which side a copy waits for, so each gets half of the samples. */
	if (timer->ops == (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE))
		stop.prefer = hweight64(sample->time) & 1 ? PERF_MEM_OP_LOAD : PERF_MEM_OP_STORE;
	access = stop__access(&stop);

	/* The end of a list, or a prefetch past the end of anything, is not an access. */
	chased = access.how == TIMER_ADDR_CHASED;
	if (access.addr && (chased || (access.op & PERF_MEM_OP_PFETCH)) &&
	    !space__find(space, access.addr)) {
		access.how = chased ? TIMER_ADDR_OVERWRITTEN : TIMER_ADDR_NO_OPERAND;
		access.addr = 0;
	}
	return access;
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
	sample->data_src = source.val | (u64)access->how << TIMER_ADDR_SHIFT;
}

void timer_sampler__begin(struct timer_sampler *timer, u64 deadline)
{
	timer->code.deadline = deadline;
}

bool timer_sampler__resolve(struct timer_sampler *timer, const struct space *space,
			    struct perf_sample *sample)
{
	struct timer_access access = timer_sampler__access(timer, space, sample);

	if (access.op && !(access.op & timer->ops))
		return false;
	sample__set_access(sample, &access);
	return true;
}
