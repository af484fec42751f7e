// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdint.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include "util/debug.h"
#include "memloc/read/fact_queue.h"

static int fact_queue__deliver(struct ordered_events *waiting, struct ordered_event *due)
{
	struct fact_queue *queue = container_of(waiting, struct fact_queue, waiting);
	struct fact fact;

	return fact__parse(&fact, due->event) ?: queue->apply(queue, &fact);
}

void fact_queue__init(struct fact_queue *queue,
		      int (*apply)(struct fact_queue *queue, const struct fact *fact))
{
	ordered_events__init(&queue->waiting, fact_queue__deliver, NULL);
	ordered_events__set_copy_on_queue(&queue->waiting, true);
	queue->apply = apply;
}

void fact_queue__exit(struct fact_queue *queue)
{
	ordered_events__free(&queue->waiting);
}

int fact_queue__add(struct fact_queue *queue, union perf_event *event)
{
	struct fact fact;
	int err = fact__parse(&fact, event);

	if (err == -EPROTO)
		pr_err("The recording was made by a later perf mem record. Report it with that one.\n");
	else if (err)
		pr_err("The recording is damaged: a record of perf mem record's is too short.\n");
	if (err)
		return err;

	/* Those are the two times that perf's queue takes to mean none. */
	if (!fact.time || fact.time == UINT64_MAX)
		return queue->apply(queue, &fact);
	return ordered_events__queue(&queue->waiting, event, fact.time, 0, NULL);
}
