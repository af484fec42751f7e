/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_KEPT_SAMPLE_H
#define __PERF_MEMLOC_KEPT_SAMPLE_H

/*
 * Estimates rest on how the sampled addresses repeat and advance, so they need the
 * samples themselves. Of a long recording only some unbroken stretches are kept
 * (cluster sampling), which bounds both memory and time.
 */

#include "memloc/aggregate/set.h"
#include "memloc/estimate/cost.h"
#include "memloc/read/access.h"

/**
 * struct kept_sample - One sample that has a data address.
 * @site: The access site that it belongs to.
 * @area: Tells its memory from all other: an object, or one process's copy of it.
 * @position: Where in that memory, as in struct place.
 * @serial: How many samples with an address came before it, of all threads.
 * @thread: A number for its thread and event, counted from 0.
 * @tick: How many samples that thread had before it: a clock that stops with the thread.
 * @cpu: The CPU that ran, or -1.
 * @is_private: Whether @area belongs to one process.
 * @writes: Whether it wrote.
 * @upcoming: Whether the access was still to come, and so is not what took the time.
 * @in_company: Whether another thread was running on another CPU.
 * @level: After the pass, where its data is estimated to come from.
 * @crowding: After the pass, how many times its share of lines compete for its cache sets.
 */
struct kept_sample {
	struct access_site	*site;
	u64		area, position;
	u64		serial;
	u32		thread, tick;
	int		cpu;
	bool		is_private, writes, upcoming, in_company;
	u8		level;
	float		crowding;
};

/**
 * struct thread_clock - What one event has seen of one thread.
 * @member: Its samples, whose count is the thread's clock.
 * @key: The event and the thread.
 * @last_addr: The data address of its last sample.
 * @repeats: How many samples in a row had that address before.
 */
struct thread_clock {
	struct member			member;
	struct thread_clock_key {
		const struct source	*source;
		const struct task	*task;
	}				key;
	u64				last_addr, repeats;
};

DECLARE_SET(thread_clocks, struct thread_clock);

/**
 * struct kept_samples - The kept samples that are kept. All zeroes is an empty one.
 * @all: The kept samples, in order of time until they are sorted otherwise.
 * @nr: How many there are.
 * @nr_seen: How many there would be if none were dropped.
 * @thinning: One stretch in 2 to this power is kept.
 * @threads: The clock of each thread.
 * @latest: The last sample, and the last one before it that was of another CPU.
 * @latest.cpu: The CPU of such a sample.
 * @latest.time: Its time.
 * @latest.task: Its thread.
 */
struct kept_samples {
	struct kept_sample			*all;
	size_t				nr;
	u64				nr_seen;
	unsigned int			thinning;
	struct thread_clocks		threads;
	struct sighting {
		int			cpu;
		u64			time;
		const struct task	*task;
	}				latest[2];
};

static inline void kept_samples__prefetch(const struct kept_samples *kept,
					  const struct access *access)
{
	struct thread_clock_key key = { access->source, access->task };

	set__prefetch(&kept->threads, key);
}

/* Takes every sample. One with no @site only advances the clocks. Returns 0 or -ENOMEM. */
int kept_samples__add(struct kept_samples *kept, const struct access *access,
		      struct access_site *site);
void kept_samples__exit(struct kept_samples *kept);

#endif /* __PERF_MEMLOC_KEPT_SAMPLE_H */
