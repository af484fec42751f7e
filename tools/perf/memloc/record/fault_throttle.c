// SPDX-License-Identifier: GPL-2.0
/*
 * A physical address is believed if its page did not fault between the sample and
 * the lookup. But a sample of each fault slows a program that does little else by
 * half. So the watch is throttled by a leaky bucket. While it is paused, /proc's
 * count of faults stands in for it: only processes that have had none keep their
 * physical addresses.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/sample.h"
#include "util/time-utils.h"
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/record/changes.h"
#include "memloc/record/fault_throttle.h"
#include "memloc/record/proc.h"
#include "memloc/record/watch.h"

/* What the target pays for a sample of a fault or a system call, in a virtual machine. */
#define NOTICE_NS	1000
/* The watch may cost 1/SHARE of the target's CPU time. The bucket holds MAX_DEBT_NS. */
#define SHARE		10
#define MAX_DEBT_NS	(3 * NSEC_PER_MSEC)
/* The first round of a pause looks quiet: it has only one reading of each count. */
#define QUIET_ROUNDS	3
/* A pause or resume is an ioctl for each thread and CPU: at most 1/20 of our time. */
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

void fault_throttle__init(struct fault_throttle *throttle, struct watch *watch)
{
	*throttle = (struct fault_throttle){ .watch = watch, .round = 1 };
	number_map__init(&throttle->processes);
}

void fault_throttle__exit(struct fault_throttle *throttle)
{
	key_map__free(&throttle->processes);
}

static bool is_unwatched(const struct fault_throttle *throttle)
{
	return throttle->paused || throttle->round < throttle->seen_from;
}

int fault_throttle__sample(struct fault_throttle *throttle, const struct perf_sample *sample)
{
	struct fault_count *count;

	throttle->cpu_time += sample->period;
	if (!is_unwatched(throttle))
		return 0;

	if (!hashmap__find(&throttle->processes, sample->pid, &count)) {
		count = calloc(1, sizeof(*count));
		if (!count || hashmap__add(&throttle->processes, sample->pid, count)) {
			free(count);
			return -ENOMEM;
		}
	}
	count->sampled = throttle->round;
	return 0;
}

/* Returns whether the process has had no fault since before this round's samples. */
static bool fault_throttle__read_count(struct fault_throttle *throttle, u32 pid,
				       struct fault_count *count)
{
	struct proc_status status;

	if (!proc_status__read(&status, pid))
		return false;
	if (count->same_since && status.faults == count->faults)
		return count->same_since + ROUNDS_TO_PASS <= throttle->round;

	if (count->same_since && throttle->paused)
		throttle->notices += status.faults - count->faults;
	count->faults = status.faults;
	count->same_since = throttle->round;
	return false;
}

int fault_throttle__count_faults(struct fault_throttle *throttle, struct changes *changes,
				 u64 horizon)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;
	int err = 0;

	hashmap__for_each_entry_safe((&throttle->processes), entry, next, bucket) {
		struct fault_count *count = entry->pvalue;

		if (throttle->round - count->sampled > IDLE_ROUNDS) {
			hashmap__delete(&throttle->processes, entry->key, NULL, NULL);
			free(count);
		} else if (!fault_throttle__read_count(throttle, entry->key, count)) {
			err = err ?: changes__add_unseen_faults(changes, entry->key, horizon);
		}
	}
	return err;
}

static void fault_throttle__switch(struct fault_throttle *throttle)
{
	u64 start = rdclock();

	if (start < throttle->next_switch)
		return;
	throttle->paused = !throttle->paused;
	throttle->quiet_rounds = 0;
	throttle->seen_from = throttle->round + ROUNDS_TO_PASS;
	watch__pause(throttle->watch, throttle->paused);
	throttle->next_switch = start + (rdclock() - start) * SWITCH_SHARE;
}

/*
 * /proc counts faults but not calls, so only a round with the watch on shows whether the
 * calls go on. Pause for long enough that such a round costs half of the allowed share.
 */
static unsigned int fault_throttle__quiet_needed(const struct fault_throttle *throttle)
{
	u64 spent = min(throttle->calls * NOTICE_NS, throttle->cpu_time);

	return QUIET_ROUNDS + 2 * SHARE * spent / (throttle->cpu_time ?: 1);
}

void fault_throttle__end_round(struct fault_throttle *throttle)
{
	s64 excess = (s64)(throttle->notices * NOTICE_NS) - (s64)(throttle->cpu_time / SHARE);

	if (!throttle->watch->events[WATCHED_FAULTS])
		return;

	if (!throttle->paused) {
		throttle->debt = min_t(s64, max_t(s64, throttle->debt + excess, 0), MAX_DEBT_NS);
		throttle->quiet_needed = fault_throttle__quiet_needed(throttle);
		if (excess > 0 && throttle->debt == MAX_DEBT_NS)
			fault_throttle__switch(throttle);
	} else if (throttle->cpu_time) {
		throttle->quiet_rounds = excess > 0 ? 0 : throttle->quiet_rounds + 1;
		if (throttle->quiet_rounds >= throttle->quiet_needed)
			fault_throttle__switch(throttle);
	}
	if (!is_unwatched(throttle))
		fault_throttle__exit(throttle);
	throttle->notices = 0;
	throttle->calls = 0;
	throttle->cpu_time = 0;
	throttle->round++;
}
