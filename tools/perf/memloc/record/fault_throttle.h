/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FAULT_THROTTLE_H
#define __PERF_MEMLOC_FAULT_THROTTLE_H

#include <stdbool.h>
#include <linux/types.h>
#include "util/hashmap.h"

struct changes;
struct perf_sample;
struct watch;

/**
 * struct fault_throttle - Pauses the watch of page faults while there are too many of them.
 * @watch: The watch. Nothing is done if it has no faults.
 * @round: The number of the present round.
 * @notices: How many faults and madvise() calls it has had. The caller counts them.
 * @calls: How many of those were calls. The caller counts them too.
 * @cpu_time: How long the target ran in it, by its samples, in nanoseconds.
 * @debt: By how much the watch has lately exceeded its share of that time.
 * @paused: The watch is off.
 * @quiet_rounds: For how many rounds in a row the watch would have kept to its share.
 * @quiet_needed: How many of those end the pause.
 * @seen_from: The first round whose samples were all taken with the watch on again.
 * @next_switch: The time, by rdclock(), before which the watch is left as it is.
 * @processes: A struct fault_count for each process that was sampled in the pause.
 */
struct fault_throttle {
	struct watch	*watch;
	u64		round;
	u64		notices, calls, cpu_time;
	s64		debt;
	bool		paused;
	unsigned int	quiet_rounds, quiet_needed;
	u64		seen_from;
	u64		next_switch;
	struct hashmap	processes;
};

void fault_throttle__init(struct fault_throttle *throttle, struct watch *watch);
void fault_throttle__exit(struct fault_throttle *throttle);

/*
 * Each round calls these in their order, the second after it has read pagemap. That
 * adds a change at @horizon for each process that may have had a fault unwatched.
 */
int fault_throttle__sample(struct fault_throttle *throttle, const struct perf_sample *sample);
int fault_throttle__count_faults(struct fault_throttle *throttle, struct changes *changes,
				 u64 horizon);
void fault_throttle__end_round(struct fault_throttle *throttle);

#endif /* __PERF_MEMLOC_FAULT_THROTTLE_H */
