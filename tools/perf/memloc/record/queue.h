/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_QUEUE_H
#define __PERF_MEMLOC_QUEUE_H

#include <linux/types.h>
#include "util/strbuf.h"

union perf_event;

/**
 * struct queued - A record that waits for its turn.
 * @time: When it happened.
 * @at: Its offset in the queue's bytes.
 * @tag: What the caller wants to be told again with it.
 */
struct queued {
	u64	time;
	u32	at;
	u32	tag;
};

/**
 * struct queue - Puts records in time order. Those of one time keep their order.
 * @entries: One for each record.
 * @nr: How many there are.
 * @allocated: How many there is room for.
 * @bytes: Copies of the records.
 * @spare: Where the records that stay are moved, after the others have been delivered.
 * @latest: The highest time that was ever added.
 */
struct queue {
	struct queued	*entries;
	size_t		nr, allocated;
	struct strbuf	bytes, spare;
	u64		latest;
};

#define QUEUE_INIT	{ .bytes = STRBUF_INIT, .spare = STRBUF_INIT }

int queue__add(struct queue *queue, const union perf_event *event, u64 time, u32 tag);
/* Delivers and drops the records up to @horizon. @deliver may change them, but adds none. */
int queue__flush(struct queue *queue, u64 horizon,
		 int deliver(struct queue *queue, union perf_event *event, u64 time, u32 tag));
void queue__exit(struct queue *queue);

#endif /* __PERF_MEMLOC_QUEUE_H */
