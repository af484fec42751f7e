/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FACT_QUEUE_H
#define __PERF_MEMLOC_FACT_QUEUE_H

#include "util/ordered-events.h"
#include "memloc/perfdata/fact.h"

/**
 * struct fact_queue - Holds facts until their time has come.
 * @waiting: The records, in time order.
 * @apply: Takes each fact, which is valid only during the call.
 *
 * perf sorts only the kernel's records by time, and hands on a fact as soon as
 * it reads it. That is earlier than the samples around it.
 */
struct fact_queue {
	struct ordered_events	waiting;
	int			(*apply)(struct fact_queue *queue, const struct fact *fact);
};

/* @queue must be all zeroes. */
void fact_queue__init(struct fact_queue *queue,
		      int (*apply)(struct fact_queue *queue, const struct fact *fact));
void fact_queue__exit(struct fact_queue *queue);

/* Takes a record that is_fact(). Prints what is wrong with a bad one. */
int fact_queue__add(struct fact_queue *queue, union perf_event *event);

/* Applies the facts that hold at @time. */
static inline int fact_queue__advance(struct fact_queue *queue, u64 time)
{
	if (!queue->waiting.nr_events || ordered_events__first_time(&queue->waiting) > time)
		return 0;
	return ordered_events__flush_time(&queue->waiting, time);
}

#endif /* __PERF_MEMLOC_FACT_QUEUE_H */
