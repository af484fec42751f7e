// SPDX-License-Identifier: GPL-2.0
/*
 * A physical address is believed if its page did not fault between the sample and
 * the lookup. But a sample of each fault slows a program that does little else by
 * half. In such a storm the watch is paused, and /proc's count of faults stands in
 * for it: only processes that have had none keep their physical addresses.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/sample.h"
#include "util/time-utils.h"
#include "memloc/model/number_map.h"
#include "memloc/record/changes.h"
#include "memloc/record/fault_throttle.h"
#include "memloc/record/proc.h"
#include "memloc/record/watch.h"

/* What the target pays for a sample of a fault or a system call, in a virtual machine. */
#define NOTICE_NS	1000
/* The watch may take one part in this many of the target's time, and this much more at once. */
#define SHARE		10
#define MAX_DEBT_NS	(3 * NSEC_PER_MSEC)
/* The first round of a pause looks calm: it has only one reading of each count. */
#define CALM_ROUNDS	3
/* A switch calls the kernel for each thread and CPU. It may take one part in this many. */
#define SWITCH_SHARE	20

/*
 * A round's samples were taken after the previous round began. So it is from the
 * second round after something was done that all samples come after it.
 */
#define ROUNDS_TO_PASS	2
/* A process without samples is counted for this long, in case it has some again. */
#define IDLE_ROUNDS	8

/**
 * struct fault_count - The page faults of a process while the watch is paused.
 * @faults: Their number at the last reading.
 * @same_since: The round that first read that number, or 0 if there is none.
 * @sampled: The last round that had a sample of it.
 */
struct fault_count {
	u64	faults;
	u64	same_since;
	u64	sampled;
};

void storm__init(struct storm *storm, struct watch *watch)
{
	*storm = (struct storm){ .watch = watch, .round = 1 };
	number_map__init(&storm->processes);
}

void storm__exit(struct storm *storm)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&storm->processes), entry, bucket)
		free(entry->pvalue);
	hashmap__clear(&storm->processes);
}

static bool is_blind(const struct storm *storm)
{
	return storm->paused || storm->round < storm->seen_from;
}

int storm__sample(struct storm *storm, const struct perf_sample *sample)
{
	struct fault_count *count;

	storm->cpu_time += sample->period;
	if (!is_blind(storm))
		return 0;

	if (!hashmap__find(&storm->processes, sample->pid, &count)) {
		count = calloc(1, sizeof(*count));
		if (!count || hashmap__add(&storm->processes, sample->pid, count)) {
			free(count);
			return -ENOMEM;
		}
	}
	count->sampled = storm->round;
	return 0;
}

/* Returns whether the process has had no fault since before this round's samples. */
static bool storm__read_count(struct storm *storm, u32 pid, struct fault_count *count)
{
	struct proc_status status;

	if (!proc_status__read(&status, pid))
		return false;
	if (count->same_since && status.faults == count->faults)
		return count->same_since + ROUNDS_TO_PASS <= storm->round;

	if (count->same_since && storm->paused)
		storm->notices += status.faults - count->faults;
	count->faults = status.faults;
	count->same_since = storm->round;
	return false;
}

int storm__count_faults(struct storm *storm, struct changes *changes, u64 horizon)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;
	int err = 0;

	hashmap__for_each_entry_safe((&storm->processes), entry, next, bucket) {
		struct fault_count *count = entry->pvalue;

		if (storm->round - count->sampled > IDLE_ROUNDS) {
			hashmap__delete(&storm->processes, entry->key, NULL, NULL);
			free(count);
		} else if (!storm__read_count(storm, entry->key, count)) {
			err = err ?: changes__add_unseen_faults(changes, entry->key, horizon);
		}
	}
	return err;
}

static void storm__switch(struct storm *storm)
{
	u64 start = rdclock();

	if (start < storm->next_switch)
		return;
	storm->paused = !storm->paused;
	storm->calm_rounds = 0;
	storm->seen_from = storm->round + ROUNDS_TO_PASS;
	watch__pause(storm->watch, storm->paused);
	storm->next_switch = start + (rdclock() - start) * SWITCH_SHARE;
}

/*
 * Nothing counts the calls during a pause, so it takes a round with the watch on to see
 * if they go on. The pause is long enough for that round to cost half of the share.
 */
static unsigned int storm__calm_needed(const struct storm *storm)
{
	u64 spent = min(storm->calls * NOTICE_NS, storm->cpu_time);

	return CALM_ROUNDS + 2 * SHARE * spent / (storm->cpu_time ?: 1);
}

void storm__end_round(struct storm *storm)
{
	s64 excess = (s64)(storm->notices * NOTICE_NS) - (s64)(storm->cpu_time / SHARE);

	if (!storm->watch->faults)
		return;

	if (!storm->paused) {
		storm->debt = min_t(s64, max_t(s64, storm->debt + excess, 0), MAX_DEBT_NS);
		storm->calm_needed = storm__calm_needed(storm);
		if (excess > 0 && storm->debt == MAX_DEBT_NS)
			storm__switch(storm);
	} else if (storm->cpu_time) {
		storm->calm_rounds = excess > 0 ? 0 : storm->calm_rounds + 1;
		if (storm->calm_rounds >= storm->calm_needed)
			storm__switch(storm);
	}
	if (!is_blind(storm))
		storm__exit(storm);
	storm->notices = 0;
	storm->calls = 0;
	storm->cpu_time = 0;
	storm->round++;
}
