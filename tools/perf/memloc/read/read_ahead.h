/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_READ_AHEAD_H
#define __PERF_MEMLOC_READ_AHEAD_H

#include "memloc/model/mapping_prefetch.h"

struct locator;
struct ordered_event;
struct ordered_events;

/**
 * struct read_ahead - Prefetches what the next samples will need. It starts as zeroes.
 * @at: The record in the session's queue that it has got to, or NULL.
 * @lead: By about how many records it is ahead.
 * @addresses: Those of the samples that it has passed since the last group was prefetched.
 * @nr_addresses: How many they are.
 */
struct read_ahead {
	struct ordered_event	*at;
	unsigned int		lead;
	struct process_address	addresses[PREFETCH_GROUP];
	size_t			nr_addresses;
};

/*
 * Call it for each sample that @queue delivers. It takes those that follow to have the same
 * @sample_type. If they do not, that costs only time: it changes no result.
 */
void read_ahead__advance(struct read_ahead *ahead, const struct ordered_events *queue,
			 u64 sample_type, struct locator *locator);

#endif /* __PERF_MEMLOC_READ_AHEAD_H */
