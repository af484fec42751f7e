/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FACT_H
#define __PERF_MEMLOC_FACT_H

/*
 * What a recording needs to say and perf.data has no field for.
 *
 * A fact is an EVENT_UPDATE record with an update type of our own. Any perf
 * skips such a record, and perf inject copies it. A sample of an extra event
 * would show in every stock report, and the other ways make stock perf fail.
 *
 * A new kind, or a new number at the end of a kind, needs no new version:
 * readers skip what they do not know, and take missing numbers as 0.
 */

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct strbuf;
union perf_event;

/* The version of the format. In 1, struct timer_facts was a few bits of data_src. */
#define FACT_VERSION	2

/* Recordings hold these numbers: add new ones, never renumber. */
enum fact_kind {
	FACT_SETUP	= 1,
	/* The kernel stopped sampling the process, which had executed a setuid program. */
	FACT_DETACHED	= 8,

	/* See mapping_fact.h. */
	FACT_UNMAP	= 16,
	FACT_REMAP,
	FACT_DOUBT,
	FACT_TRACING,
	FACT_THREAD_STACK,
	FACT_SUBVOLUME,

	/* See heap_fact.h. */
	FACT_HEAP	= 32,
	FACT_HEAP_OBSTACLE,
	FACT_HEAP_FILE,
	FACT_HEAP_STACKS,
	FACT_HEAP_TOTALS,
	FACT_HEAP_SAMPLES,

	/* See model/hardware.h. */
	FACT_HARDWARE	= 48,
	FACT_PAGE_SIZE,
	FACT_SETTINGS,	/* Its bytes are what runtimes__in_force() gave. */
	FACT_CACHE,

	/* See binary_fact.h. */
	FACT_BINARY	= 64,
	FACT_KERNEL,	/* Its bytes are the build id of the kernel. */

	/* See run_fact.h. */
	FACT_RUN	= 96,
	FACT_RESIDENT,	/* See resident_fact.h. */

	/* See runtime_fact.h. */
	FACT_RUNTIME	= 160,
	FACT_MANAGED_HEAP,
	FACT_JIT_SYMBOL,
	FACT_JIT_LINES,
	FACT_JIT_CODE,

	/* See class_fact.h. */
	FACT_CLASS	= 192,
	FACT_ACCESS,
	FACT_NO_CLASSES,
};

/**
 * struct setup_fact - How the recording was made. It precedes the first sample.
 * @page_size: The size of a base page on that machine, in bytes.
 * @ops: The kinds of access that were sampled, as PERF_MEM_OP_LOAD and
 *	PERF_MEM_OP_STORE. It is 0 if the source does not tell them apart.
 */
struct setup_fact {
	u64	page_size;
	u64	ops;
};

/**
 * struct fact - One fact, to be written or as it was read.
 * @kind: What it is about, which fixes the meaning of @numbers and @bytes.
 * @pid: The process that it is about, or 0.
 * @time: From when it holds, by the clock of the samples. Reports apply it
 *	before any record of that time or later. With 0, they apply it at once.
 * @numbers: A struct or an array of u64. To read them, use fact__numbers().
 * @numbers_size: The size of @numbers, in bytes.
 * @bytes: What is not a number, such as a path. No NUL is added.
 * @nr_bytes: The size of @bytes.
 */
struct fact {
	enum fact_kind	kind;
	u32		pid;
	u64		time;
	const void	*numbers;
	size_t		numbers_size;
	const void	*bytes;
	size_t		nr_bytes;
};

/* A struct fact of @what kind, whose numbers are a @type with the remaining arguments. */
#define NEW_FACT(what, process, when, type, ...)				\
	(&(struct fact){ .kind = what, .pid = process, .time = when,		\
			 .numbers = &(type) { __VA_ARGS__ }, .numbers_size = sizeof(type) })

/* Appends the record to @out. Returns 0, -ENOMEM, or -E2BIG if no record can hold it. */
int fact__write(const struct fact *fact, struct strbuf *out);

/* Whether an EVENT_UPDATE record is a fact. */
bool is_fact(const union perf_event *event);

/*
 * Fills in @fact, which then points into @event. Returns 0, -EINVAL if the record
 * is damaged, or -EPROTO if it is of a later version.
 */
int fact__parse(struct fact *fact, const union perf_event *event);

/* Copies the numbers of a parsed fact into the @size bytes at @to. Missing ones become 0. */
void fact__numbers(const struct fact *fact, void *to, size_t size);

#endif /* __PERF_MEMLOC_FACT_H */
