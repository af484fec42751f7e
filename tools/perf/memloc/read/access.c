// SPDX-License-Identifier: GPL-2.0
/* What a sample says of its access. */
#include <linux/hash.h>
#include <linux/hw_breakpoint.h>
#include "util/evsel.h"
#include "util/sample.h"
#include "memloc/read/access.h"

static u8 access_ops(const struct source *source, union perf_mem_data_src data_src)
{
	u8 ops = 0;

	if (source->kind == SOURCE_BREAKPOINT) {
		u32 type = source->evsel->core.attr.bp_type;

		return type == HW_BREAKPOINT_W ? ACCESS_STORE :
		       type == HW_BREAKPOINT_R ? ACCESS_LOAD : 0;
	}
	if (data_src.mem_op & PERF_MEM_OP_LOAD)
		ops |= ACCESS_LOAD;
	/* PEBS shows a locked instruction as a load, but it writes the line too. */
	if ((data_src.mem_op & PERF_MEM_OP_STORE) || (data_src.mem_lock & PERF_MEM_LOCK_LOCKED))
		ops |= ACCESS_STORE;
	return ops;
}

/*
 * Among P pages, a page is sampled again after P samples on average. For one that is new,
 * the birthday problem gives P: n samples have about n * n / 2P collisions.
 */
static u32 copy_pages(struct source *source, u32 reuse)
{
	source->copies++;
	source->reused_copies += reuse != TIMER_NO_REUSE;
	if (reuse != TIMER_NO_REUSE)
		return reuse;
	return min_t(double, (double)source->copies * source->copies / 2 /
			     (source->reused_copies ?: 1), UINT32_MAX);
}

/* An event has few values of data_src, in an order that no branch predictor can guess. */
static const struct data_src_meaning *source__decode(struct source *source, u64 value)
{
	struct data_src_meaning *meaning = &source->decoded[hash_64(value, DECODED_BITS)];
	union perf_mem_data_src data_src = { .val = value };

	if (meaning->is_set && meaning->value == value)
		return meaning;
	*meaning = (struct data_src_meaning){
		.value = value,
		.level = data_src__level(data_src),
		.ops = access_ops(source, data_src),
		.is_set = true,
	};
	if (source->kind != SOURCE_TIMER)
		meaning->served = data_src__served(data_src, source->kind == SOURCE_IBS);
	return meaning;
}

static void access__read_timer_facts(struct access *access, const struct perf_sample *sample)
{
	struct timer_facts facts = timer_facts__read(&access->source->evsel->core.attr, sample);

	access->base = facts.base;
	access->step = facts.step;
	access->iterations = facts.iterations;
	access->progress = facts.progress;
	access->how = facts.how;
	access->why_no_phys = facts.why_no_phys;
	access->in_fault = facts.flags & TIMER_IN_FAULT;
	access->assumed = facts.flags & TIMER_ASSUMED;
	if (access->how == TIMER_ADDR_COPIED)
		access->copy_pages = copy_pages(access->source, facts.copy_reuse);
}

void access__init(struct access *access, struct source *source, const struct perf_sample *sample)
{
	const struct data_src_meaning *meaning = source__decode(source, sample->data_src);
	static const struct access zeroes;
	const struct access *blank = &zeroes;

	/* gcc would clear it with "rep stos", which takes several times as long as a copy. */
	OPTIMIZER_HIDE_VAR(blank);
	*access = *blank;
	access->source = source;
	access->time = source->sample_type & PERF_SAMPLE_TIME ? sample->time : 0;
	/* A damaged period must not make the sums wrap around. */
	access->period = min_t(u64, sample->period, 1ULL << 40) ?: 1;
	access->cpu = source->sample_type & PERF_SAMPLE_CPU ? (int)sample->cpu : -1;
	access->in_kernel = sample->cpumode == PERF_RECORD_MISC_KERNEL;
	access->addr = sample->addr;
	access->phys = sample->phys_addr;
	access->page_size = sample->data_page_size;
	access->weight = sample->weight;
	access->ops = meaning->ops;
	access->level = meaning->level;
	access->served = meaning->served;
	access->hitm = meaning->served == SERVED_CONTENDED;
	if (source->kind == SOURCE_TIMER)
		access__read_timer_facts(access, sample);

	if (access->how)
		source->gives_addresses = true;
	if (!access->addr)
		return;

	source->gives_addresses = true;
	if (access->ops)
		source->gives_ops = true;
	if (access->ops == ACCESS_STORE)
		source->sees_stores = true;
	/* SPE never says so, and IBS only of the cores that have another L3. */
	if (access->hitm ||
	    (access->level && source->kind != SOURCE_IBS && source->kind != SOURCE_SPE))
		source->sees_hitm = true;
}

static void count_served(struct served_count *counts, const struct access *access)
{
	struct served_count *count = &counts[access->served];

	count->period += access->period;
	count->cycles += access->weight;
	count->timed += !!access->weight;
}

void access__count(const struct access *access, const struct perf_sample *sample)
{
	struct source *source = access->source;

	source->samples++;
	source->period += access->period;
	source->weight += sample->weight;
	source->by_addr_reason[access->how]++;
	source->stalls += !access->addr && access->field;
	/* IBS and SPE also sample operations that access no memory. */
	if (source->kind != SOURCE_TIMER && (access->addr || access->ops))
		count_served(access->ops == ACCESS_STORE ? source->stores : source->loads, access);
	if (!access->addr)
		return;

	source->with_address++;
	source->assumed += access->assumed;
	source->unmapped += !access->place.object;
	if (access->phys)
		source->with_phys++;
	else
		source->by_phys_reason[access->why_no_phys]++;
}

const char *access_ops__name(u8 ops)
{
	static const char * const names[] = { NULL, "load", "store", "load+store" };

	return names[ops];
}
