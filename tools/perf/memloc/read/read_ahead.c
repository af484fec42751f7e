// SPDX-License-Identifier: GPL-2.0
/* The session's queue is a list that soon lies all over the heap, and so do the mappings. */
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include "util/event.h"
#include "util/ordered-events.h"
#include "memloc/model/locator.h"
#include "memloc/read/read_ahead.h"

#define LEAD		(WARM_UP_BATCH + 16)
/* So few mappings stay in the core's own caches. */
#define CACHED_MAPPINGS	2000
/* Enough for the fields of most samples. */
#define SAMPLE_BYTES	96

#define BEFORE_TID	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)
#define BEFORE_ADDR	(BEFORE_TID | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

static void scout__note(struct scout *scout, const union perf_event *event, u64 sample_type,
			struct locator *locator)
{
	size_t ids_at = hweight64(sample_type & BEFORE_TID);
	size_t addr_at = hweight64(sample_type & BEFORE_ADDR);
	u32 ids[2];

	if (event->header.type != PERF_RECORD_SAMPLE ||
	    event->header.size < sizeof(event->header) + (addr_at + 1) * sizeof(u64))
		return;
	memcpy(ids, &event->sample.array[ids_at], sizeof(ids));
	tasks__prefetch(&locator->tasks, ids[1]);
	scout->addresses[scout->nr_addresses++] =
		(struct process_address){ ids[0], event->sample.array[addr_at] };
	if (scout->nr_addresses < WARM_UP_BATCH)
		return;
	regions__warm_up(&locator->regions, scout->addresses);
	scout->nr_addresses = 0;
}

void scout__advance(struct scout *scout, const struct ordered_events *queue, u64 sample_type,
		    struct locator *locator)
{
	if (list_empty(&queue->events))
		return;
	/* The queue keeps the entries of delivered records for reuse, with no event. */
	if (!scout->at || !scout->at->event || !scout->lead--) {
		scout->at = list_first_entry(&queue->events, struct ordered_event, list);
		scout->lead = 0;
	}
	for (int steps = 0; steps < 2 && scout->lead < LEAD; steps++, scout->lead++) {
		if (list_is_last(&scout->at->list, &queue->events))
			return;
		if (locator__nr_mappings(locator) > CACHED_MAPPINGS)
			scout__note(scout, scout->at->event, sample_type, locator);
		scout->at = list_next_entry(scout->at, list);
		prefetch_bytes(scout->at->list.next, sizeof(*scout->at));
		prefetch_bytes(scout->at->event, SAMPLE_BYTES);
	}
}
