/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RING_DRAIN_H
#define __PERF_MEMLOC_RING_DRAIN_H

#include <pthread.h>
#include <stdbool.h>
#include <linux/types.h>
#include "util/mutex.h"
#include "util/strbuf.h"

struct evlist;

/* The sets of ring buffers. Each has its own events, and so its own layout of records. */
enum origin {
	ORIGIN_RECORDED,
	ORIGIN_WATCHED,
	ORIGIN_MAX,
};

/**
 * struct ring_drain - Copies records out of the ring buffers, also while the recorder is busy.
 * @evlists: The owners of the ring buffers, or NULL.
 * @lock: Guards the ring buffers and all fields below.
 * @backlog: The records that were copied and not taken yet.
 * @last_pull: When the ring buffers were last emptied, by rdclock().
 * @stop: Wakes @thread to end it.
 * @running: @thread is to go on.
 * @thread: Empties the ring buffers when nobody else has for a while.
 */
struct ring_drain {
	struct evlist	*evlists[ORIGIN_MAX];
	struct mutex	lock;	/* held only while copying */
	struct strbuf	backlog[ORIGIN_MAX];
	u64		last_pull;
	struct cond	stop;
	bool		running;
	pthread_t	thread;
};

void ring_drain__init(struct ring_drain *drain);
void ring_drain__exit(struct ring_drain *drain);

/* Takes in the ring buffers of @evlist, which may be NULL. They stay mapped until its end. */
void ring_drain__add(struct ring_drain *drain, enum origin origin, struct evlist *evlist);

/* The thread must be stopped before the evlists go. Both may be called more than once. */
void ring_drain__start_thread(struct ring_drain *drain);
void ring_drain__stop_thread(struct ring_drain *drain);

/*
 * Replaces the contents of each of @records with all that the kernel has written
 * since the last call. The records of each ring buffer are in their order.
 */
int ring_drain__take(struct ring_drain *drain, struct strbuf records[ORIGIN_MAX]);

#endif /* __PERF_MEMLOC_RING_DRAIN_H */
