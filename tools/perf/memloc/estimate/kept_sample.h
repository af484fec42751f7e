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
 * @drawn: The position that it stands for when collisions are counted.
 * @serial: How many samples with an address came before it, of all threads.
 * @nth: How many samples of any kind came before it.
 * @time: When it was taken.
 * @step: By how much the registers said that the address advances in each iteration, or 0.
 * @thread: A number for its thread and event, counted from 0.
 * @tick: How many samples that thread had before it: a clock that stops with the thread.
 * @progress: How far its loop had come, as in struct timer_facts.
 * @cpu: The CPU that ran, or -1.
 * @is_private: Whether @area belongs to one process.
 * @writes: Whether it wrote.
 * @upcoming: Whether the access was still to come, and so is not what took the time.
 * @in_company: Whether another thread was running on another CPU.
 * @has_peer: Whether that thread was sampled at about the same moment.
 * @meets_peer: Whether it was on the same cache line then.
 * @iterations: How many its loop had left, as in struct timer_facts.
 * @l2_sharers: After the pass, how many of the threads were running on its L2 cache.
 * @level: After the pass, where its data is estimated to come from.
 * @distance: After the pass, its reuse distance in bytes.
 * @crowding: After the pass, how many times its share of lines compete for its cache sets.
 */
struct kept_sample {
	struct access_site	*site;
	u64		area, position, drawn;
	u64		serial, nth, time;
	s64		step;
	u32		thread, tick, progress;
	int		cpu;
	bool		is_private, writes, upcoming, in_company;
	bool		has_peer, meets_peer;
	u8		iterations, l2_sharers, level;
	float		distance, crowding;
};

/**
 * struct thread_clock - What one event has seen of one thread.
 * @member: Its samples, whose count is the thread's clock.
 * @key: The event and the thread.
 * @last_time: The time of its last sample.
 * @last_addr: The data address of its last sample.
 * @repeats: How many samples in a row had that address before.
 */
struct thread_clock {
	struct member			member;
	struct thread_clock_key {
		const struct source	*source;
		const struct task	*task;
	}				key;
	u64				last_time, last_addr, repeats;
};

DECLARE_SET(thread_clocks, struct thread_clock);

/**
 * struct kept_samples - The kept samples that are kept. All zeroes is an empty one.
 * @all: The kept samples, in order of time until they are sorted otherwise.
 * @nr: How many there are.
 * @nr_samples: How many samples there have been, with or without an address.
 * @nr_seen: How many there would be if none were dropped.
 * @thinning: One stretch in 2 to this power is kept.
 * @threads: The clock of each thread.
 * @latest: The last sample, and the last one before it that was of another CPU.
 * @latest.cpu: The CPU of such a sample.
 * @latest.time: Its time.
 * @latest.task: Its thread.
 * @latest.line: Its cache line, as line_id() gives it, or 0.
 */
struct kept_samples {
	struct kept_sample			*all;
	size_t				nr;
	u64				nr_samples, nr_seen;
	unsigned int			thinning;
	struct thread_clocks		threads;
	struct sighting {
		int			cpu;
		u64			time;
		const struct task	*task;
		u64			line;
	}				latest[2];
};

static inline void kept_samples__prefetch(const struct kept_samples *kept,
					  const struct access *access)
{
	struct thread_clock_key key = { access->source, access->task };

	set__prefetch(&kept->threads, key);
}

/* Whether the last sample of its thread had the address of @access. */
static inline bool kept_samples__repeat(const struct kept_samples *kept,
					const struct access *access)
{
	struct thread_clock_key key = { access->source, access->task };
	const struct thread_clock *clock = set__find(&kept->threads, key);

	return clock && clock->last_addr == access->addr;
}

static inline u64 area_of(const struct object *object, u64 owner)
{
	return key__mix(key__mix(0, object ? object->id : 0), owner);
}

/* Tells a cache line from all others. */
static inline u64 line_id(u64 area, u64 position)
{
	return area + (position >> LINE_SHIFT);
}

/* A store that finds no room in the CPU holds up the thread before it starts. */
static inline bool kept_sample__may_wait(const struct kept_sample *sample)
{
	return !sample->upcoming || sample->writes || sample->level == COST_CONTENDED;
}

/* Takes every sample. One with no @site only advances the clocks. Returns 0 or -ENOMEM. */
int kept_samples__add(struct kept_samples *kept, const struct access *access,
		      struct access_site *site);
void kept_samples__exit(struct kept_samples *kept);

#endif /* __PERF_MEMLOC_KEPT_SAMPLE_H */
