/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SOURCE_H
#define __PERF_MEMLOC_SOURCE_H

#include <stdbool.h>
#include <linux/perf_event.h>
#include <linux/types.h>
#include "memloc/model/prefetch.h"
#include "memloc/perfdata/timer_sample.h"
#include "memloc/read/served.h"

struct evsel;
struct perf_session;

enum source_kind {
	SOURCE_OTHER,
	SOURCE_TIMER,
	SOURCE_PEBS,
	SOURCE_IBS,
	SOURCE_SPE,
	SOURCE_FAULTS,
	SOURCE_BREAKPOINT,
};

#define DECODED_BITS	7

/**
 * struct data_src_meaning - What a value of data_src says, in the terms of struct access.
 * @value: The value.
 * @level: The bits that say where the data was.
 * @ops: Whether it was read or written.
 * @served: What @level means.
 * @is_set: Whether the rest has been filled in.
 */
struct data_src_meaning {
	u64	value, level;
	u8	ops, served;
	bool	is_set;
};

/**
 * struct source - An event, and the totals of its samples that passed the filters.
 * @next: The next event that has samples.
 * @index: Its position among the recording's events.
 * @evsel: perf's description of it.
 * @kind: What takes the samples, and so what they measure.
 * @sample_type: The PERF_SAMPLE_* fields that its samples have.
 * @sampled_ops: The PERF_MEM_OP_* bits that a timer was told to keep, or 0.
 * @precedes_fault: Whether its physical addresses are from before a fault is handled.
 * @gap: Keeps the fields above, which other threads read, off the cache lines that change.
 * @gives_addresses: Whether it has tried to give an address, even to a filtered sample.
 * @gives_ops: Whether any sample said if it was a load or a store.
 * @sees_stores: Whether it would have sampled a store, had there been one.
 * @sees_hitm: Whether it would have said that a line was modified in another core's cache.
 * @copies: How many samples, filtered or not, were of the kernel's copying.
 * @reused_copies: How many of those were in pages that had been sampled before.
 * @samples: How many samples there are.
 * @with_address: How many of them have a data address.
 * @assumed: How many of those addresses the timer could not prove.
 * @stalls: With WANT_FIELD, how many have none, though they were at a memory access.
 * @with_phys: How many have a physical address too.
 * @unmapped: How many have an address that lies in no known mapping.
 * @weight: The sum of their weights.
 * @period: The sum of their periods: nanoseconds, for the timer.
 * @whole_period: The same with the hidden samples, so that hiding changes no row's share.
 * @accesses_period: The part of that whose samples have a data address.
 * @unfiltered_period: The same with all samples that the filters left out.
 * @overhead_samples: How many more were in the library of --heap. Nothing else counts those.
 * @overhead_period: The sum of their periods.
 * @loads: For the hardware, the samples that read, by where they found their data.
 * @stores: The same for those that only wrote.
 * @by_addr_reason: For the timer, the samples by how they got an address or why not.
 * @by_phys_reason: For the timer, those with an address by why they have no physical one.
 * @decoded: A direct-mapped cache of what its values of data_src mean.
 */
struct source {
	struct source		*next;
	u32			index;
	struct evsel		*evsel;
	enum source_kind	kind;
	u64			sample_type;
	u8			sampled_ops;
	bool			precedes_fault;
	char			gap[HOST_LINE_SIZE];
	bool			gives_addresses;
	bool			gives_ops;
	bool			sees_stores;
	bool			sees_hitm;
	u64			copies, reused_copies;
	u64			samples, with_address, assumed, stalls, with_phys;
	u64			unmapped, weight, period, whole_period, accesses_period;
	u64			unfiltered_period;
	u64			overhead_samples, overhead_period;
	struct served_count	loads[SERVED_MAX], stores[SERVED_MAX];
	u64			by_addr_reason[TIMER_ADDR_MAX];
	u64			by_phys_reason[TIMER_PHYS_MAX];
	struct data_src_meaning	decoded[1 << DECODED_BITS];
};

/* @sampled_ops is as in struct setup_fact. Returns NULL if memory runs out. */
struct source *source__new(struct perf_session *session, struct evsel *evsel, u64 sampled_ops);

const char *source__event(const struct source *source);
const char *source__kind_name(const struct source *source);
const char *source__measures(const struct source *source);
/* Whether a sample is at the very instruction that made its access, and not at a later one. */
bool source__is_precise(const struct source *source);

/* The least latency of the loads that it samples, in cycles, or 0. */
u64 source__min_latency(const struct source *source);
/* Whether it has said where loads found their data. Of stores, many CPUs tell only L1 hits. */
bool source__tells_levels(const struct source *source);

/* Whether its samples stand for the program's cost, so that a finding can rest on them. */
static inline bool source__measures_cost(const struct source *source)
{
	return source->kind != SOURCE_FAULTS && source->kind != SOURCE_BREAKPOINT;
}

/* Whether it has samples that a verdict can rest on. */
static inline bool source__can_judge(const struct source *source)
{
	return source->gives_addresses && source->samples && source__measures_cost(source);
}

static inline bool source__measures_time(const struct source *source)
{
	return source->kind == SOURCE_TIMER;
}

/* What a finding's share is of. IBS and SPE also sample operations that access no memory. */
static inline u64 source__finding_base(const struct source *source)
{
	return source__measures_time(source) ? source->whole_period : source->accesses_period;
}

#endif /* __PERF_MEMLOC_SOURCE_H */
