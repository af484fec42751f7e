/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CONTENTION_H
#define __PERF_MEMLOC_CONTENTION_H

#include "memloc/aggregate/sightings.h"
#include "memloc/views/users.h"
#include "memloc/views/view.h"

/**
 * struct line_thread - A thread that has samples on a cache line.
 * @member: Those samples.
 * @key: The thread.
 * @last_sample: The number of its last sample among all of the line's, counted from 1.
 * @last_time: The time of that sample.
 * @overlapped: At the end, whether it used the line while another thread did.
 * @wrote: At the end, whether it wrote at such a time.
 */
struct line_thread {
	struct member		member;
	const struct task	*key;
	u64			last_sample, last_time;
	bool			overlapped, wrote;
};

/**
 * struct touch_key - One way in which a cache line was used.
 * @task: The thread.
 * @ip: The address of its instruction, as in struct instruction.
 * @event: The index of the event that saw it.
 * @byte: The offset in the line at which the access starts.
 * @ops: ACCESS_LOAD and ACCESS_STORE.
 */
struct touch_key {
	const struct task	*task;
	u64			ip;
	u32			event;
	u16			byte, ops;
};

/**
 * struct touch - The samples of one such use.
 * @member: How many they are.
 * @key: The use.
 * @map: The map of the instruction.
 * @block: The heap block of the last sample.
 * @block_offset: Where in that block the access starts.
 * @field: The member that it accesses, or NULL.
 * @last_sample: The number of the last one among all of the line's, counted from 1.
 * @width: At the end, how many bytes it accesses, or 0 if that is unknown.
 * @precise: Whether the instruction is surely the one that made the access.
 * @overlapped: Whether any came while another thread was using the line.
 * @writes: At the end, whether it writes, or its code goes on to write the same bytes.
 */
struct touch {
	struct member		member;
	struct touch_key	key;
	struct map		*map;
	const struct field	*field;
	struct block		block;
	u64			block_offset;
	u64			last_sample;
	u16			width;
	bool			precise, overlapped, writes;
};

DECLARE_SET(line_threads, struct line_thread);
DECLARE_SET(touches, struct touch);

enum sharing { SHARING_UNKNOWN, SHARING_FALSE, SHARING_TRUE, SHARING_READ };

/**
 * struct line - A cache line.
 * @row: Its samples that the filters keep.
 * @key: Where it lies.
 * @sets: Who used it and how. The processes are filled in at the end, with
 *	those whose use overlapped with another thread's.
 * @samples: How many samples it has, with the hidden ones.
 * @last_time: The time of the last of them.
 * @last_task: The thread of the last of them.
 * @crossings: For an event other than the timer, how many followed one of another CPU.
 * @lost: At the end, the nanoseconds that the estimates say the timer found lost on it.
 * @mapped: When its memory may last have been mapped afresh.
 * @fresh_from: The number of its first sample since then.
 * @contended_until: The time up to which it counts as contended, or 0 if it never did.
 * @hitm: Whether the hardware found it modified in another core's cache.
 * @writable: Whether any of its samples came through a mapping that may be written to.
 * @hides_stores: Whether it is writable and sampled by the timer, which can miss stores.
 * @loads_may_store: Whether it is writable and IBS saw a load of it miss L1. IBS calls
 *	an instruction that both reads and writes a load.
 * @sharing: At the end, how the threads share it.
 * @why_unknown: At the end, a sentence on why that is unknown, or NULL.
 * @threads: At the end, how many threads overlapped on it.
 * @writers: At the end, how many of those wrote.
 * @apart: At the end, whether the threads keep to their own bytes.
 * @may_overlap: At the end, whether only unknown widths leave open if sharing is true or false.
 */
struct line {
	struct row			row;
	struct span_key			key;
	struct {
		struct users		processes;
		struct line_threads	threads;
		struct touches		touches;
	}				sets;
	u64				samples;
	u64				last_time;
	const struct task		*last_task;
	u64				crossings, lost;
	u64				mapped, fresh_from;
	u64				contended_until;
	bool				hitm;
	bool				writable, hides_stores, loads_may_store;

	enum sharing			sharing;
	const char			*why_unknown;
	u32				threads, writers;
	bool				apart, may_overlap;
};

/**
 * struct thread_run - A thread that has samples on any line.
 * @member: Those samples.
 * @key: The thread.
 * @awake_since: The time from which it has been sampled with no pause.
 * @last_time: The time of its last sample.
 * @cpu: The CPU of that sample, or -1.
 */
struct thread_run {
	struct member		member;
	const struct task	*key;
	u64			awake_since, last_time;
	int			cpu;
};

DECLARE_SET(thread_runs, struct thread_run);

/**
 * struct line_state - What the line view keeps besides its rows.
 * @line_size: The size of a cache line on the machine that was recorded.
 * @firsts: The lines that have one sample, and so no row yet.
 * @sweep_at: The number of rows at which idle ones are next forgotten.
 * @forgotten: How many have been forgotten.
 * @threads: When each thread has been running.
 */
struct line_state {
	u64		line_size;
	struct sightings firsts;
	u64		sweep_at;
	u64		forgotten;
	struct thread_runs	threads;
};

/* Whether its threads ran at once on different CPUs. Only then does sharing cost anything. */
static inline bool line__bounces(const struct line *line)
{
	/* Only the timer has estimates. Threads that just take turns cross once in a turn. */
	return line->hitm || line->lost ||
	       (line->crossings >= 2 && 25 * line->crossings >= line->samples);
}

/* Whether threads start at their own bytes, but the widths or the writers cannot be seen. */
static inline bool line__may_share_falsely(const struct line *line)
{
	return line->may_overlap ||
	       (line->sharing == SHARING_UNKNOWN && line->apart && !line->hides_stores);
}

/* Whether the two surely have a byte in common. */
static inline bool touch__overlaps(const struct touch *a, const struct touch *b)
{
	return a->key.byte < b->key.byte + (b->width ?: 1) &&
	       b->key.byte < a->key.byte + (a->width ?: 1);
}

/* The line view's start(), hash(), prefetch(), add(), finish() and stop(). */
int lines__start(struct grouping *grouping);
u64 lines__hash(const struct grouping *grouping, const struct access *access);
void lines__prefetch(const struct grouping *grouping, const struct row *row,
		     const struct access *access);
int lines__add(struct grouping *grouping, const struct access *access);
int lines__classify(struct grouping *grouping);
void lines__stop(struct grouping *grouping);

#endif /* __PERF_MEMLOC_CONTENTION_H */
