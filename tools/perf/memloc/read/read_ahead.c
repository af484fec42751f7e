// SPDX-License-Identifier: GPL-2.0
/* Walks the session's queue ahead of the reader, to prefetch the records and their mappings. */
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include "util/event.h"
#include "util/ordered-events.h"
#include "memloc/model/locator.h"
#include "memloc/model/prefetch.h"
#include "memloc/read/read_ahead.h"

#define LEAD		(PREFETCH_GROUP + 16)
/* Up to this many mappings fit in the core's own caches, and need no prefetching. */
#define CACHED_MAPPINGS	2000
/* Enough for the fields of most samples. */
#define SAMPLE_BYTES	96

#define BEFORE_TID	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)
#define BEFORE_ADDR	(BEFORE_TID | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

static void read_ahead__note(struct read_ahead *ahead, const union perf_event *event,
			     u64 sample_type, struct locator *locator)
{
	size_t pid_at = hweight64(sample_type & BEFORE_TID);
	size_t addr_at = hweight64(sample_type & BEFORE_ADDR);
	u32 pid;

	if (event->header.type != PERF_RECORD_SAMPLE ||
	    event->header.size < sizeof(event->header) + (addr_at + 1) * sizeof(u64))
		return;
	memcpy(&pid, &event->sample.array[pid_at], sizeof(pid));
	ahead->addresses[ahead->nr_addresses++] =
		(struct process_address){ pid, event->sample.array[addr_at] };
	if (ahead->nr_addresses < PREFETCH_GROUP)
		return;
	regions__prefetch(&locator->regions, ahead->addresses);
	ahead->nr_addresses = 0;
}

void read_ahead__advance(struct read_ahead *ahead, const struct ordered_events *queue,
			 u64 sample_type, struct locator *locator)
{
	if (list_empty(&queue->events))
		return;
	/* The queue keeps the entries of delivered records for reuse, with no event. */
	if (!ahead->at || !ahead->at->event || !ahead->lead--) {
		ahead->at = list_first_entry(&queue->events, struct ordered_event, list);
		ahead->lead = 0;
	}
	for (int steps = 0; steps < 2 && ahead->lead < LEAD; steps++, ahead->lead++) {
		if (list_is_last(&ahead->at->list, &queue->events))
			return;
		if (locator__nr_mappings(locator) > CACHED_MAPPINGS)
			read_ahead__note(ahead, ahead->at->event, sample_type, locator);
		ahead->at = list_next_entry(ahead->at, list);
		prefetch_bytes(ahead->at->list.next, sizeof(*ahead->at));
		prefetch_bytes(ahead->at->event, SAMPLE_BYTES);
	}
}
