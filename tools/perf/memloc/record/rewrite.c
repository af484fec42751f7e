// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's timer samples have registers, and the file's have addresses. This
 * parses the first kind, asks the sampler for the access, and lays out the second.
 * What pagemap says is known only at the end of a round, and is filled in then.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/bitops.h>
#include <linux/bits.h>
#include <linux/mman.h>
#include "util/event.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/strbuf.h"
#include "util/synthetic-events.h"
#include "util/util.h"
#include "memloc/compat.h"
#include "memloc/model/space.h"
#include "memloc/record/pagemap.h"
#include "memloc/record/rewrite.h"
#include "memloc/sampler/timer.h"

/* Enough for the few library functions between a sample and the user's code. */
#define STACK_TOP_BYTES	256
/* Enough for those between numpy's loops and a Python function. Neither keeps frame pointers. */
#define DEEP_STACK_BYTES 8192
/* A chain that the user has cut shorter may end before it gets to a fault's handler. */
#define KERNEL_FRAMES	32

/**
 * struct rewriter - Turns the samples of the timer event into memory samples.
 * @sampler: Finds each sample's access.
 * @written: The event, whose attr describes the file's samples once it is open.
 * @read: A shallow copy of it that describes the kernel's samples, for parsing only.
 * @written_type: The sample_type of the file's samples.
 * @written_regs: The registers that the user asked for.
 * @written_intr_regs: The same for -I.
 * @has_chain: Whether the user asked for call chains.
 * @keeps_returns: Whether samples have the return addresses at the top of the stack.
 * @deadline: The time, by rdclock(), after which this round's lookups are late.
 * @lookups: One for each of this round's samples that needs pagemap.
 * @nr_lookups: How many there are.
 * @allocated_lookups: How many there is room for.
 */
struct rewriter {
	struct timer_sampler	*sampler;
	struct evsel		*written;
	struct evsel		read;
	u64			written_type;
	u64			written_regs, written_intr_regs;
	bool			has_chain, keeps_returns;
	u64			deadline;
	struct page_lookup	*lookups;
	size_t			nr_lookups;
	size_t			allocated_lookups;
};

/* The kernel's registers and call chain show its copies and faults. */
static void rewriter__see_kernel(struct rewriter *rewriter, struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->core.attr;

	evsel__set_sample_bit(evsel, REGS_INTR);
	attr->sample_regs_intr |= timer_sampler__kernel_registers();
	if (attr->exclude_callchain_kernel ||
	    (attr->sample_max_stack && attr->sample_max_stack < KERNEL_FRAMES) ||
	    !timer_sampler__use_chains(rewriter->sampler, "/proc/kallsyms") || rewriter->has_chain)
		return;
	evsel__set_sample_bit(evsel, CALLCHAIN);
	attr->exclude_callchain_user = 1;
}

struct rewriter *rewriter__new(struct evsel *evsel, unsigned int ops, u64 from_pagemap, bool deep)
{
	struct rewriter *rewriter = calloc(1, sizeof(*rewriter));
	struct perf_event_attr *attr = &evsel->core.attr;

	if (rewriter)
		rewriter->sampler = timer_sampler__new(ops);
	if (!rewriter || !rewriter->sampler) {
		free(rewriter);
		return NULL;
	}
	/* With registers too, any perf would take the recording for --call-graph dwarf. */
	rewriter->keeps_returns = evsel__has_callchain(evsel) && !attr->exclude_callchain_user &&
				  !(attr->sample_type & PERF_SAMPLE_REGS_USER);
	if (rewriter->keeps_returns) {
		evsel__set_sample_bit(evsel, STACK_USER);
		attr->sample_stack_user = deep ? DEEP_STACK_BYTES : STACK_TOP_BYTES;
	}
	if (rewriter->keeps_returns && deep) {
		evsel__set_sample_bit(evsel, REGS_USER);
		attr->sample_regs_user = timer_sampler__frame_registers();
		attr->exclude_callchain_user = 1;
	}
	rewriter->written = evsel;
	rewriter->written_type = attr->sample_type | from_pagemap | PERF_SAMPLE_AUX;
	rewriter->written_regs = attr->sample_regs_user;
	rewriter->written_intr_regs = attr->sample_regs_intr;
	rewriter->has_chain = evsel__has_callchain(evsel);

	if (!attr->exclude_kernel && perf_event_paranoid_check(1))
		rewriter__see_kernel(rewriter, evsel);
	attr->exclude_idle = 1;
	evsel__set_sample_bit(evsel, REGS_USER);
	attr->sample_regs_user |= timer_sampler__registers();
	return rewriter;
}

void rewriter__delete(struct rewriter *rewriter)
{
	if (!rewriter)
		return;
	timer_sampler__delete(rewriter->sampler);
	free(rewriter->lookups);
	free(rewriter);
}

void rewriter__opened(struct rewriter *rewriter)
{
	struct perf_event_attr *attr = &rewriter->written->core.attr;

	rewriter->read = *rewriter->written;
	attr->sample_type = rewriter->written_type;
	attr->sample_regs_user = rewriter->written_regs;
	attr->sample_regs_intr = rewriter->written_intr_regs;
	attr->exclude_callchain_user &= rewriter->has_chain;
	rewriter->written->sample_size = __evsel__sample_size(attr->sample_type);
}

void rewriter__begin(struct rewriter *rewriter, u64 deadline)
{
	rewriter->deadline = deadline;
	timer_sampler__begin(rewriter->sampler, deadline);
}

/* Registers are the program's data: only those that the user asked for stay. */
static void regs__keep(struct regs_dump *regs, u64 mask)
{
	unsigned int kept = 0;

	for (u64 left = regs->abi ? mask : 0; left; left &= left - 1)
		regs->regs[kept++] = regs->regs[hweight64(regs->mask & (BIT_ULL(__ffs(left)) - 1))];
	regs->mask = mask;
}

/*
 * The chain of -g skips the caller of a function that keeps no frame pointer. A report
 * finds it at the top of the stack. All else there is the program's data, and goes.
 * With @regs, the frame, stack and instruction pointers, the addresses of frames stay too.
 */
static void stack__keep_returns(struct stack_dump *stack, struct timer_sampler *sampler, u64 *regs)
{
	u64 bottom = regs ? regs[1] : 0, size = regs ? stack->size : 0;
	u64 *words = (void *)stack->data;
	size_t nr = stack->size / sizeof(*words);

	stack->size = 0;
	if (regs && regs[0] - bottom >= size)
		regs[0] = 0;
	for (size_t i = 0; i < nr; i++) {
		if (timer_sampler__is_return_address(sampler, words[i]))
			stack->size = (i + 1) * sizeof(*words);
		else if (words[i] - bottom >= size)
			words[i] = 0;
	}
}

static size_t sample_size(const struct perf_event_attr *attr, const struct perf_sample *sample)
{
	return perf_event__sample_event_size(sample, attr->sample_type, attr->read_format,
					     attr->branch_sample_type);
}

static int append_sample(const struct perf_event_attr *attr, struct perf_sample *sample,
			 struct strbuf *out)
{
	size_t size = sample_size(attr, sample);
	union perf_event *event;

	/* The kernel fills a record to the brim with stack, and ours has more fields. */
	if (size > UINT16_MAX) {
		size_t excess = round_up(size - UINT16_MAX, sizeof(u64));

		if (excess > sample->user_stack.size)
			return -E2BIG;
		sample->user_stack.size = round_down(sample->user_stack.size - excess, sizeof(u64));
		size = sample_size(attr, sample);
	}
	if (strbuf_grow(out, size))
		return -ENOMEM;

	event = (void *)out->buf + out->len;
	event->header = (struct perf_event_header){ PERF_RECORD_SAMPLE, sample->misc, size };
	perf_event__synthesize_sample(event, attr->sample_type, attr->read_format,
				      attr->branch_sample_type, sample);
	return strbuf_setlen(out, out->len + size);
}

static int rewriter__want_page(struct rewriter *rewriter, const struct space *space,
			       struct perf_sample *sample, size_t end)
{
	const struct mapping *mapping = space__find(space, sample->addr);

	if (realloc_array_as_needed(rewriter->lookups, rewriter->allocated_lookups,
				    rewriter->nr_lookups, NULL))
		return -ENOMEM;
	rewriter->lookups[rewriter->nr_lookups++] = (struct page_lookup){
		.pid = sample->pid,
		.tid = sample->tid,
		.addr = sample->addr,
		.time = sample->time,
		/* A record made from /proc does not always say hugetlb, but it has an inode. */
		.hugetlb = !mapping || (mapping->backing->flags & MAP_HUGETLB) ||
			   (!mapping->backing->time && mapping->backing->ino),
		.facts_at = end - sample->aux_sample.size,
	};
	return 0;
}

int rewriter__add(struct rewriter *rewriter, struct spaces *spaces, union perf_event *event,
		  struct perf_sample *sample, struct timer_facts *facts, struct strbuf *out)
{
	int err = evsel__parse_sample(&rewriter->read, event, sample);
	const struct space *space;
	struct timer_facts written;
	bool wants_page;

	if (err)
		return err;
	space = spaces__find(spaces, sample->pid);
	if (!timer_sampler__resolve(rewriter->sampler, space, sample, facts) ||
	    (rewriter->written->core.attr.exclude_kernel && (facts->flags & TIMER_IN_FAULT)))
		return 0;

	/* The answer of pagemap comes later, and may need room for a reason. */
	wants_page = sample->addr && (rewriter->written_type & PERF_SAMPLE_DATA_PAGE_SIZE);
	written = *facts;
	timer_facts__attach(&written, sample,
			    wants_page && (rewriter->written_type & PERF_SAMPLE_PHYS_ADDR) ? 8 : 0);
	regs__keep(perf_sample__user_regs(sample), rewriter->written_regs);
	if (rewriter->written_intr_regs)
		regs__keep(perf_sample__intr_regs(sample), rewriter->written_intr_regs);
	if (rewriter->keeps_returns)
		stack__keep_returns(&sample->user_stack, rewriter->sampler,
				    rewriter->written_regs && perf_sample__user_regs(sample)->abi ?
				    perf_sample__user_regs(sample)->regs : NULL);
	err = timer_sampler__save_code(rewriter->sampler, sample, out) ?:
	      append_sample(&rewriter->written->core.attr, sample, out);
	if (!err && wants_page)
		err = rewriter__want_page(rewriter, space, sample, out->len);
	return err ?: 1;
}

const u64 *rewriter__registers(const struct rewriter *rewriter)
{
	return timer_sampler__last_registers(rewriter->sampler);
}

void rewriter__look_up(struct rewriter *rewriter)
{
	page_lookups__read(rewriter->lookups, rewriter->nr_lookups, rewriter->deadline);
}

/* A sample ends with phys_addr, the cgroup, two page sizes, and the AUX data after its size. */
static void fill_in_page(const struct page_lookup *lookup, u64 type, struct strbuf *out)
{
	struct timer_facts *facts = (void *)out->buf + lookup->facts_at;
	u64 *size = (u64 *)facts - 2 - !!(type & PERF_SAMPLE_CODE_PAGE_SIZE);
	u64 *phys = size - 1 - !!(type & PERF_SAMPLE_CGROUP);

	if (!lookup->why_not)
		*size = lookup->page_size;
	if (!(type & PERF_SAMPLE_PHYS_ADDR))
		return;
	if (!lookup->why_not)
		*phys = lookup->phys;
	facts->why_no_phys = lookup->why_not;
}

void rewriter__finish(struct rewriter *rewriter, const struct changes *changes, struct strbuf *out)
{
	page_lookups__withdraw(rewriter->lookups, rewriter->nr_lookups, changes);
	for (size_t i = 0; i < rewriter->nr_lookups; i++)
		fill_in_page(&rewriter->lookups[i], rewriter->written_type, out);
	rewriter->nr_lookups = 0;
}
