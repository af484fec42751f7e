/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROUND_H
#define __PERF_MEMLOC_ROUND_H

#include "memloc/record/fault_throttle.h"
#include "memloc/record/listener.h"
#include "memloc/record/mremap.h"
#include "memloc/record/prune.h"
#include "memloc/record/queue.h"
#include "memloc/record/rescan.h"
#include "memloc/record/ring_drain.h"
#include "memloc/record/watch.h"

#define MAX_LISTENERS	12

struct listening {
	const struct listener	*listener;
	void			*state;
};

/**
 * struct rounds - What takes records from the ring buffers to the recording's output.
 * @recorder: The state that listeners share.
 * @listeners: The features that take part, in the order of their calls.
 * @nr_listeners: How many they are.
 * @watch: The events that report changes to the target's memory.
 * @drain: Empties the ring buffers.
 * @taken: What it last handed over.
 * @queue: The records that were read, and wait for their turn in time order.
 * @rewriter: Gives timer samples their addresses. It is NULL for other sources.
 * @throttle: Pauses the watch where it would slow the target too much.
 * @remaps: Writes the records of moved mappings.
 * @rescan: Does so where system calls cannot be traced.
 * @pruner: Forgets what is gone.
 * @last_birth: When a new process was last heard of, by rdclock().
 * @last_faulter: The thread of the last notice about pages if that was a fault, or else 0.
 */
struct rounds {
	struct recorder		recorder;
	struct listening	listeners[MAX_LISTENERS];
	size_t			nr_listeners;
	struct watch		watch;
	struct ring_drain	drain;
	struct strbuf		taken[ORIGIN_MAX];
	struct queue		queue;
	struct rewriter		*rewriter;
	struct fault_throttle	throttle;
	struct remaps		remaps;
	struct rescan		rescan;
	struct pruner		pruner;
	u64			last_birth;
	u32			last_faulter;
};

/* Calls @function of each listener that has it, until one fails. Yields 0 or that error. */
#define rounds__tell(rounds, function, ...) ({						\
	struct listening *__each = (rounds)->listeners;					\
	int __err = 0;									\
											\
	for (; !__err && __each < (rounds)->listeners + (rounds)->nr_listeners; __each++) { \
		if (__each->listener->function)						\
			__err = __each->listener->function(__each->state,		\
							   &(rounds)->recorder, ##__VA_ARGS__); \
	}										\
	__err;										\
})

void rounds__init(struct rounds *rounds);
/* Returns 0 or -ENOMEM. */
int rounds__listen(struct rounds *rounds, const struct listener *listener);
/* Tells the listeners of a record other than a sample, which the spaces have already. */
int rounds__tell_of(struct rounds *rounds, const union perf_event *event, u64 time);
/*
 * Call once the recorded events are open. @phys: samples get physical addresses from
 * pagemap. @calls: system calls may be traced.
 */
int rounds__start(struct rounds *rounds, bool phys, bool calls);
void rounds__exit(struct rounds *rounds);

/*
 * Appends what the ring buffers hold to the recording's output. What is read from
 * a process after @deadline, by rdclock(), is not believed.
 */
int rounds__run(struct rounds *rounds, bool last, u64 deadline);

#endif /* __PERF_MEMLOC_ROUND_H */
