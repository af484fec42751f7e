/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SCOUT_H
#define __PERF_MEMLOC_SCOUT_H

#include "memloc/model/mapping_prefetch.h"

struct locator;
struct ordered_event;
struct ordered_events;

/**
 * struct scout - Runs ahead of the reader, and fetches what that will need. It starts as zeroes.
 * @at: The record in the session's queue that it has got to, or NULL.
 * @lead: By about how many records it is ahead.
 * @addresses: Those of the samples that it has passed since the last warm-up.
 * @nr_addresses: How many they are.
 */
struct scout {
	struct ordered_event	*at;
	unsigned int		lead;
	struct process_address	addresses[WARM_UP_BATCH];
	size_t			nr_addresses;
};

/*
 * Call it for each sample that @queue delivers. It takes those that follow to have the same
 * @sample_type. If they do not, that costs only time: it changes no result.
 */
void scout__advance(struct scout *scout, const struct ordered_events *queue, u64 sample_type,
		    struct locator *locator);

#endif /* __PERF_MEMLOC_SCOUT_H */
