// SPDX-License-Identifier: GPL-2.0
/*
 * perf's ordered_events walks a list to insert a record, so each ring buffer costs
 * a pass over the records of all others. With hundreds of CPUs, sorting is cheaper.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/zalloc.h>
#include "util/event.h"
#include "util/util.h"
#include "memloc/record/queue.h"

int queue__add(struct queue *queue, const union perf_event *event, u64 time, u32 tag)
{
	size_t at = queue->bytes.len;

	if (at > UINT32_MAX ||
	    realloc_array_as_needed(queue->entries, queue->allocated, queue->nr, NULL) ||
	    strbuf_add(&queue->bytes, event, event->header.size))
		return -ENOMEM;
	queue->entries[queue->nr++] = (struct queued){ time, at, tag };
	queue->latest = max(queue->latest, time);
	return 0;
}

static int queued__cmp(const void *a, const void *b)
{
	const struct queued *x = a, *y = b;

	if (x->time != y->time)
		return x->time < y->time ? -1 : 1;
	return (x->at > y->at) - (x->at < y->at);
}

static int queue__drop_first(struct queue *queue, size_t nr)
{
	struct strbuf kept = queue->spare;
	int err = 0;

	kept.len = 0;
	queue->nr -= nr;
	for (size_t i = 0; i < queue->nr && !err; i++) {
		struct queued entry = queue->entries[nr + i];
		const struct perf_event_header *header = (void *)queue->bytes.buf + entry.at;

		entry.at = kept.len;
		queue->entries[i] = entry;
		err = strbuf_add(&kept, header, header->size);
	}
	queue->spare = queue->bytes;
	queue->bytes = kept;
	if (err)
		queue->nr = 0;
	return err;
}

static union perf_event *queue__event(const struct queue *queue, size_t index)
{
	return (void *)queue->bytes.buf + queue->entries[index].at;
}

int queue__flush(struct queue *queue, u64 horizon,
		 int deliver(struct queue *queue, union perf_event *event, u64 time, u32 tag))
{
	size_t done = 0;
	int err = 0;

	if (queue->nr)
		qsort(queue->entries, queue->nr, sizeof(*queue->entries), queued__cmp);
	while (!err && done < queue->nr && queue->entries[done].time <= horizon) {
		const struct queued *entry = &queue->entries[done];

		err = deliver(queue, queue__event(queue, done++), entry->time, entry->tag);
	}
	return queue__drop_first(queue, done) ?: err;
}

void queue__exit(struct queue *queue)
{
	zfree(&queue->entries);
	strbuf_release(&queue->bytes);
	strbuf_release(&queue->spare);
}
