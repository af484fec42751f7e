// SPDX-License-Identifier: GPL-2.0
/*
 * A ring buffer can fill in 15 ms, and a round can take far longer: to read a long
 * /proc/PID/maps, to decode a large binary, or to wait for the disk. Meanwhile a
 * thread that does nothing else moves the records to memory.
 */
#include <errno.h>
#include <time.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include <internal/mmap.h>
#include "util/evlist.h"
#include "util/mmap.h"
#include "util/time-utils.h"
#include "memloc/record/helper_thread.h"
#include "memloc/record/ring_drain.h"

/* A little more than the time between two rounds. */
#define OVERDUE_NS	(7 * NSEC_PER_MSEC)
/* Beyond this the recorder will not catch up. The kernel then drops records, and counts them. */
#define MAX_BACKLOG	SZ_128M

#define evlist__for_each_ring(evlist, map)						\
	for (struct mmap *map = (evlist) ? (evlist)->mmap : NULL;			\
	     map && map < (evlist)->mmap + (evlist)->core.nr_mmaps; map++)

void ring_drain__init(struct ring_drain *drain)
{
	*drain = (struct ring_drain){ .backlog = { STRBUF_INIT, STRBUF_INIT } };
	mutex_init(&drain->lock);
	cond_init(&drain->stop);
}

void ring_drain__exit(struct ring_drain *drain)
{
	for (int origin = 0; origin < ORIGIN_MAX; origin++)
		strbuf_release(&drain->backlog[origin]);
	cond_destroy(&drain->stop);
	mutex_destroy(&drain->lock);
}

void ring_drain__add(struct ring_drain *drain, enum origin origin, struct evlist *evlist)
{
	drain->evlists[origin] = evlist;
	/* perf would unmap a ring buffer once its threads have ended, without our lock. */
	evlist__for_each_ring(evlist, map) {
		if (map->core.base)
			perf_mmap__get(&map->core);
	}
}

static int append(struct mmap *map __maybe_unused, void *backlog, void *bytes, size_t size)
{
	return strbuf_add(backlog, bytes, size);
}

static int ring_drain__pull(struct ring_drain *drain)
{
	drain->last_pull = rdclock();
	for (int origin = 0; origin < ORIGIN_MAX; origin++) {
		struct strbuf *backlog = &drain->backlog[origin];

		evlist__for_each_ring(drain->evlists[origin], map) {
			size_t before = backlog->len;

			if (!map->core.base || perf_mmap__push(map, backlog, append) >= 0)
				continue;
			/* The ring buffer still has all of them. */
			strbuf_setlen(backlog, before);
			return -ENOMEM;
		}
	}
	return 0;
}

static void *pull_when_overdue(void *arg)
{
	struct ring_drain *drain = arg;

	mutex_lock(&drain->lock);
	while (drain->running) {
		u64 now = rdclock(), due = drain->last_pull + OVERDUE_NS;
		struct timespec until;

		if (now >= due) {
			/* If memory is short, ring_drain__take() will say so. */
			if (drain->backlog[ORIGIN_RECORDED].len +
			    drain->backlog[ORIGIN_WATCHED].len < MAX_BACKLOG)
				ring_drain__pull(drain);
			due = now + OVERDUE_NS;
		}
		until = (struct timespec){ due / NSEC_PER_SEC, due % NSEC_PER_SEC };
		pthread_cond_clockwait(&drain->stop.cond, &drain->lock.lock, CLOCK_MONOTONIC,
				       &until);
	}
	mutex_unlock(&drain->lock);
	return NULL;
}

void ring_drain__start_thread(struct ring_drain *drain)
{
	if (drain->running)
		return;
	drain->running = true;
	if (!helper_thread__start(&drain->thread, pull_when_overdue, drain))
		drain->running = false;
}

void ring_drain__stop_thread(struct ring_drain *drain)
{
	if (!drain->running)
		return;
	mutex_lock(&drain->lock);
	drain->running = false;
	cond_signal(&drain->stop);
	mutex_unlock(&drain->lock);
	pthread_join(drain->thread, NULL);
}

int ring_drain__take(struct ring_drain *drain, struct strbuf records[ORIGIN_MAX])
{
	int err;

	mutex_lock(&drain->lock);
	err = ring_drain__pull(drain);
	for (int origin = 0; origin < ORIGIN_MAX; origin++) {
		struct strbuf spare = records[origin];

		records[origin] = drain->backlog[origin];
		drain->backlog[origin] = spare;
		drain->backlog[origin].len = 0;
	}
	mutex_unlock(&drain->lock);
	return err;
}
