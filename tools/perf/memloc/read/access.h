/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ACCESS_H
#define __PERF_MEMLOC_ACCESS_H

#include "memloc/model/block.h"
#include "memloc/model/object.h"
#include "memloc/model/place.h"
#include "memloc/model/task.h"
#include "memloc/read/source.h"

struct call_stack;
struct field;
struct perf_sample;
struct symbol;
struct access_site;

/* Both for a read-modify-write; neither if the source does not say. */
#define ACCESS_LOAD	1
#define ACCESS_STORE	2

/* What the reader finds out or hands on only if it is asked to, since it costs time. */
enum access_want {
	WANT_CODE		= 1 << 0,	/* the instruction */
	WANT_UNADDRESSED	= 1 << 1,	/* samples that have no data address */
	WANT_HIDDEN		= 1 << 2,	/* samples that --type or --object hides */
	WANT_FIELD		= 1 << 3,	/* the type and member, and the instruction */
	WANT_STACK		= 1 << 4,	/* the call stack, and the instruction */
	WANT_VARIABLE		= 1 << 5,	/* the variable */
	WANT_BASES		= 1 << 6,	/* samples that have only their array's address */
};

/**
 * struct access - One sample, with all that is known about it. Every consumer gets these.
 * @source: The event that took it.
 * @task: The thread that ran.
 * @time: When, in nanoseconds, or 0 if the event does not say.
 * @period: How much of the event it stands for: nanoseconds, for the timer. Never 0.
 * @cpu: The CPU that ran, or -1 if that is unknown.
 * @in_kernel: Whether the CPU was running the kernel.
 * @in_fault: Whether it was handling a page fault. @addr is then what faulted, if known.
 * @code: With WANT_CODE, the instruction that made the access.
 * @stack: With WANT_STACK, that instruction and its callers; NULL with no call graph.
 * @addr: The data address. It is 0 only with WANT_UNADDRESSED or WANT_BASES.
 * @base: With no @addr, an address in the array that was indexed or given to the kernel, or 0.
 *	It then gives @place, @variable and @block, but says nothing of the page or the line.
 * @copy_pages: If @how is TIMER_ADDR_COPIED, about how many pages that copying goes round in.
 * @step: For the timer, the bytes by which a loop advances @addr in each iteration, or 0.
 * @iterations: How many that loop has left, as in struct timer_facts.
 * @progress: How far it has come, likewise.
 * @place: The object that @addr lies in, and where in it.
 * @variable: With WANT_VARIABLE, the global variable there, or NULL.
 * @block: The heap block that held @addr at that moment. It has no site if none is known.
 * @heap_answer: An enum heap_answer, which says why there is no @block.
 * @field: With WANT_FIELD, the type and member that were accessed, or why they are unknown.
 *	It is NULL if the sample has no address and was not at a memory access.
 * @how: For the timer, how it got the address, or why it has none.
 * @why_no_phys: For the timer, an enum timer_phys.
 * @assumed: Whether the timer could not prove @addr; see TIMER_ASSUMED.
 * @site: Its access site, if the consumer has set that for the estimates.
 * @phys: The physical address, or 0 if it is unknown.
 * @page_size: The size of the page that mapped @addr, or 0 if it is unknown.
 * @ops: ACCESS_LOAD and ACCESS_STORE.
 * @weight: The latency that the hardware measured, or 0.
 * @level: The bits of data_src that say where the hardware found the data, or 0.
 * @served: An enum served, which is what those bits mean.
 * @work: An enum runtime_work, if the consumer has set @site.
 * @hitm: Whether the line was modified in another core's cache.
 * @hidden: Whether a filter hides it. It then counts in no row, and is only context.
 *
 * What the pointers lead to lives as long as the reader.
 */
struct access {
	struct source		*source;
	struct task		*task;
	u64			time;
	u64			period;
	int			cpu;
	bool			in_kernel, in_fault;

	struct instruction	code;
	const struct call_stack	*stack;

	u64			addr, base;
	s64			step;
	struct place		place;
	const struct symbol	*variable;
	struct block		block;
	const struct field	*field;
	const struct access_site	*site;
	u64			phys;
	u64			page_size;
	u64			weight;
	u64			level;
	u32			copy_pages, progress;
	enum timer_addr		how;
	u8			why_no_phys;
	u8			heap_answer;
	u8			ops, iterations;
	u8			served, work;
	bool			assumed;
	bool			hitm;
	bool			hidden;
};

/* Consumers get this many at a time, so that they can fetch rows ahead. */
#define ACCESS_BATCH	256

/* Takes up to ACCESS_BATCH accesses, in time order. An error ends the reading. */
typedef int (*access_consumer_t)(struct access *accesses, size_t nr, void *arg);

/* An address in the data that was accessed, or 0. */
static inline u64 access__data(const struct access *access)
{
	return access->addr ?: access->base;
}

static inline bool access__is_wanted(const struct access *access, unsigned int wants)
{
	return (access->addr || (wants & WANT_UNADDRESSED) ||
		(access->base && (wants & WANT_BASES))) &&
	       (!access->hidden || (wants & WANT_HIDDEN));
}

/* Fills in what the sample itself says, and clears the rest. */
void access__init(struct access *access, struct source *source, const struct perf_sample *sample);
/* Adds to the totals of its source. */
void access__count(const struct access *access, const struct perf_sample *sample);

/* Such as "load+store", or NULL for 0. */
const char *access_ops__name(u8 ops);

#endif /* __PERF_MEMLOC_ACCESS_H */
