// SPDX-License-Identifier: GPL-2.0
/* Rewrites timer samples, which have registers, as memory samples, which have addresses. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bitops.h>
#include <linux/bits.h>
#include <linux/mman.h>
#include <asm/perf_regs.h>
#include "util/event.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/strbuf.h"
#include "util/synthetic-events.h"
#include "util/util.h"
#include "memloc/model/space.h"
#include "memloc/record/pagemap.h"
#include "memloc/sampler/code.h"
#include "memloc/sampler/timer.h"
#include "memloc/sampler/x86/stop.h"

static const u8 perf_reg_of[GPR_COUNT] = {
	PERF_REG_X86_AX, PERF_REG_X86_CX, PERF_REG_X86_DX, PERF_REG_X86_BX,
	PERF_REG_X86_SP, PERF_REG_X86_BP, PERF_REG_X86_SI, PERF_REG_X86_DI,
	PERF_REG_X86_R8, PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11,
	PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
};

struct timer_sampler {
	struct evsel		*written;
	struct evsel		read;		/* a shallow copy, for parsing only */
	u64			written_type, written_regs;
	unsigned int		ops;
	struct code_cache	code;
	struct frame		*frames;
	size_t			nr_frames, allocated_frames;
	u64			scratch[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
};

struct timer_sampler *timer_sampler__new(struct evsel *evsel, unsigned int ops, u64 from_pagemap)
{
	struct timer_sampler *timer = calloc(1, sizeof(*timer));
	struct perf_event_attr *attr = &evsel->core.attr;

	if (!timer)
		return NULL;
	timer->written = evsel;
	timer->written_type = attr->sample_type | from_pagemap;
	timer->written_regs = attr->sample_regs_user;
	timer->ops = ops;
	code_cache__init(&timer->code);

	attr->exclude_idle = 1;
	evsel__set_sample_bit(evsel, REGS_USER);
	attr->sample_regs_user |= BIT_ULL(PERF_REG_X86_FLAGS);
	for (int gpr = 0; gpr < GPR_COUNT; gpr++)
		attr->sample_regs_user |= BIT_ULL(perf_reg_of[gpr]);
	return timer;
}

void timer_sampler__delete(struct timer_sampler *timer)
{
	if (!timer)
		return;
	code_cache__exit(&timer->code);
	free(timer->frames);
	free(timer);
}

void timer_sampler__opened(struct timer_sampler *timer)
{
	struct perf_event_attr *attr = &timer->written->core.attr;

	timer->read = *timer->written;
	attr->sample_type = timer->written_type;
	attr->sample_regs_user = timer->written_regs;
	timer->written->sample_size = __evsel__sample_size(attr->sample_type);
}

static u64 regs__value(const struct regs_dump *regs, int reg)
{
	return regs->regs[hweight64(regs->mask & (BIT_ULL(reg) - 1))];
}

static struct access timer_sampler__access(struct timer_sampler *timer, const struct space *space,
					   struct perf_sample *sample)
{
	const struct regs_dump *regs = perf_sample__user_regs(sample);
	struct stop stop = { .ip = sample->ip, .prefer = timer->ops };
	struct access access = { .ip = sample->ip };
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

static void sample__set_access(struct perf_sample *sample, const struct access *access)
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

/* Registers are the program's data: only those that the user asked for stay. */
static void regs__keep(struct regs_dump *regs, u64 mask)
{
	unsigned int kept = 0;

	for (int reg = 0; regs->abi && reg < PERF_REG_X86_64_MAX; reg++) {
		if (mask & BIT_ULL(reg))
			regs->regs[kept++] = regs__value(regs, reg);
	}
	regs->mask = mask;
}

/* Lays @sample out in the scratch space, as the attr in the file describes it. */
static union perf_event *timer_sampler__format(struct timer_sampler *timer,
					       struct perf_sample *sample)
{
	const struct perf_event_attr *attr = &timer->written->core.attr;
	size_t size = perf_event__sample_event_size(sample, attr->sample_type, attr->read_format);
	union perf_event *event = (void *)timer->scratch;
	size_t excess = size > UINT16_MAX ? round_up(size - UINT16_MAX, sizeof(u64)) : 0;

	/* The kernel fills a record to the brim with stack, and ours has more fields. */
	if (excess > sample->user_stack.size)
		return NULL;
	sample->user_stack.size = round_down(sample->user_stack.size - excess, sizeof(u64));

	event->header = (struct perf_event_header){
		.type = PERF_RECORD_SAMPLE,
		.misc = sample->misc,
		.size = perf_event__sample_event_size(sample, attr->sample_type, attr->read_format),
	};
	perf_event__synthesize_sample(event, attr->sample_type, attr->read_format, sample);
	return event;
}

static int timer_sampler__want_frame(struct timer_sampler *timer, const struct space *space,
				     const struct perf_sample *sample, size_t record)
{
	const struct mapping *mapping = space__find(space, sample->addr);

	if (realloc_array_as_needed(timer->frames, timer->allocated_frames, timer->nr_frames, NULL))
		return -ENOMEM;
	timer->frames[timer->nr_frames++] = (struct frame){
		.pid = sample->pid,
		.tid = sample->tid,
		.addr = sample->addr,
		.time = sample->time,
		/* A record made from /proc does not always say hugetlb, but it has an inode. */
		.hugetlb = !mapping || (mapping->backing->flags & MAP_HUGETLB) ||
			   (!mapping->backing->time && mapping->backing->ino),
		.record = record,
	};
	return 0;
}

void timer_sampler__begin(struct timer_sampler *timer, u64 deadline)
{
	timer->code.deadline = deadline;
}

int timer_sampler__convert(struct timer_sampler *timer, struct spaces *spaces,
			   union perf_event *event, struct perf_sample *sample, struct strbuf *out)
{
	const struct space *space;
	struct access access;
	int err;

	err = evsel__parse_sample(&timer->read, event, sample);
	if (err)
		return err;

	space = spaces__find(spaces, sample->pid);
	access = timer_sampler__access(timer, space, sample);
	if (access.op && !(access.op & timer->ops))
		return 0;
	sample__set_access(sample, &access);
	regs__keep(perf_sample__user_regs(sample), timer->written_regs);

	event = timer_sampler__format(timer, sample);
	if (!event)
		return -E2BIG;
	if (access.addr && (timer->written_type & PERF_SAMPLE_DATA_PAGE_SIZE))
		err = timer_sampler__want_frame(timer, space, sample, out->len);
	return err ?: strbuf_add(out, event, event->header.size);
}

void timer_sampler__look_up(struct timer_sampler *timer)
{
	frames__look_up(timer->frames, timer->nr_frames, timer->code.deadline);
}

int timer_sampler__finish(struct timer_sampler *timer, const struct changes *changes,
			  struct strbuf *out)
{
	frames__withdraw(timer->frames, timer->nr_frames, changes);

	for (size_t i = 0; i < timer->nr_frames; i++) {
		const struct frame *frame = &timer->frames[i];
		union perf_event *event = (void *)out->buf + frame->record;
		struct perf_sample sample;
		int err = evsel__parse_sample(timer->written, event, &sample);

		if (err)
			return err;
		if (!frame->why_not) {
			sample.phys_addr = frame->phys;
			sample.data_page_size = frame->page_size;
		} else if (timer->written_type & PERF_SAMPLE_PHYS_ADDR) {
			sample.data_src |= (u64)frame->why_not << TIMER_PHYS_SHIFT;
		}
		/* The same fields again, so it fits. */
		timer_sampler__format(timer, &sample);
		perf_sample__exit(&sample);
		memcpy(event, timer->scratch, event->header.size);
	}
	timer->nr_frames = 0;
	return 0;
}
