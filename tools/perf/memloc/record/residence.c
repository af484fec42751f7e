// SPDX-License-Identifier: GPL-2.0
/*
 * Records how much is in memory of the processes and large mappings that were just sampled.
 * smaps would say exactly, but it walks all page tables and holds up mmap() meanwhile. So
 * this asks pagemap about a few pages, which costs the same for any size.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include <internal/lib.h>
#include "util/sample.h"
#include "util/time-utils.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/resident_fact.h"
#include "memloc/record/listener.h"
#include "memloc/record/proc.h"

#define PM_PRESENT	BIT_ULL(63)
#define LARGE		SZ_16M
#define NR_RECENT	64
#define MAX_READINGS	8
/* The least pause between readings: in nanoseconds, as a part of the run, and by their cost. */
#define PAUSE_NS	(50 * NSEC_PER_MSEC)
#define PAUSE_PART	8
#define PAUSE_BY_COST	400

/**
 * struct residence - The listener.
 * @recent: The last samples.
 * @recent.pid: The process of each.
 * @recent.addr: Its data address, or 0.
 * @nr_samples: How many there have been since the last reading.
 * @time: That of the last sample.
 * @began: When the first reading was, by rdclock().
 * @next_reading: When the next is due.
 */
struct residence {
	struct {
		u32	pid;
		u64	addr;
	}		recent[NR_RECENT];
	u64		nr_samples, time, began, next_reading;
};

static int residence__sample(void *state, struct recorder *recorder __maybe_unused,
			     const struct perf_sample *sample)
{
	struct residence *residence = state;
	size_t at = residence->nr_samples++ % NR_RECENT;

	residence->recent[at].pid = sample->pid;
	residence->recent[at].addr = sample->addr;
	residence->time = sample->time;
	return 0;
}

/* Returns false if the process is gone, or may not be read. */
static bool probe_pages(struct resident_fact *fact, u32 pid)
{
	unsigned int i = 0;
	char path[32];
	u64 entry;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/pagemap", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	for (; i < RESIDENT_PROBES; i++) {
		if (pread(fd, &entry, sizeof(entry), resident_fact__address(fact, i) / page_size *
						     sizeof(entry)) != sizeof(entry))
			break;
		fact->present[i / 64] |= (u64)!!(entry & PM_PRESENT) << i % 64;
	}
	close(fd);
	return i == RESIDENT_PROBES;
}

/* @mapping may be NULL. */
static int write_reading(struct recorder *recorder, u32 pid, const struct mapping *mapping,
			 u64 time)
{
	struct resident_fact fact = {};
	struct proc_status status;

	if (mapping) {
		fact.start = mapping->start;
		fact.stride = (mapping->end - mapping->start) / RESIDENT_PROBES;
	}
	if (!proc_status__read(&status, pid) || !status.resident)
		return 0;
	if (mapping && !probe_pages(&fact, pid))
		fact.stride = 0;
	fact.process = status.resident;
	return fact__write(&(struct fact){ .kind = FACT_RESIDENT, .pid = pid, .time = time,
					   .numbers = &fact, .numbers_size = sizeof(fact) },
			   &recorder->out);
}

static int residence__read(const struct residence *residence, struct recorder *recorder)
{
	struct {
		u32			pid;
		const struct mapping	*mapping;
	} done[MAX_READINGS];
	size_t nr = 0;
	int err = 0;

	for (size_t i = 0; i < min_t(u64, residence->nr_samples, NR_RECENT); i++) {
		u32 pid = residence->recent[i].pid;
		const struct space *space = spaces__find(&recorder->spaces, pid);
		const struct mapping *mapping =
			space ? space__find(space, residence->recent[i].addr) : NULL;
		size_t at = 0;

		if (mapping && mapping->end - mapping->start < LARGE)
			mapping = NULL;
		while (at < nr && (done[at].pid != pid || (mapping && done[at].mapping != mapping)))
			at++;
		if (err || !space || at < nr || nr == MAX_READINGS)
			continue;
		done[nr++] = (typeof(*done)){ pid, mapping };
		err = write_reading(recorder, pid, mapping, residence->time);
	}
	return err;
}

static int residence__end_round(void *state, struct recorder *recorder,
				bool last __maybe_unused)
{
	struct residence *residence = state;
	u64 now = rdclock(), cost, pause;
	int err;

	if (!residence->nr_samples || now < residence->next_reading)
		return 0;
	cost = own_cpu_time();
	err = proc_is_ours() ? residence__read(residence, recorder) : 0;
	cost = own_cpu_time() - cost;
	residence->nr_samples = 0;
	residence->began = residence->began ?: now;
	pause = max((now - residence->began) / PAUSE_PART, cost * PAUSE_BY_COST);
	residence->next_reading = now + max_t(u64, pause, PAUSE_NS);
	return err;
}

const struct listener residence_listener = {
	.size = sizeof(struct residence),
	.sample = residence__sample,
	.end_round = residence__end_round,
};
