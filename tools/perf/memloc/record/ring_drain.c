// SPDX-License-Identifier: GPL-2.0
/*
 * A ring buffer can fill in 15 ms, and a round can take far longer: to read a long
 * /proc/PID/maps, to decode a large binary, or to wait for the disk. Meanwhile a
 * thread that does nothing else moves the records to memory.
 */
#include <errno.h>
#include <signal.h>
#include <time.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include <internal/mmap.h>
#include "util/evlist.h"
#include "util/mmap.h"
#include "util/time-utils.h"
#include "memloc/record/ring_drain.h"

/* A little more than the time between two rounds. */
#define PATIENCE_NS	(7 * NSEC_PER_MSEC)
/* Beyond this the recorder will not catch up. The kernel then drops records, and counts them. */
#define MAX_BACKLOG	SZ_128M

#define evlist__for_each_ring(evlist, map)						\
	for (struct mmap *map = (evlist) ? (evlist)->mmap : NULL;			\
	     map && map < (evlist)->mmap + (evlist)->core.nr_mmaps; map++)

void intake__init(struct intake *intake)
{
	*intake = (struct intake){ .backlog = { STRBUF_INIT, STRBUF_INIT } };
	mutex_init(&intake->lock);
	cond_init(&intake->stop);
}

void intake__exit(struct intake *intake)
{
	for (int origin = 0; origin < ORIGIN_MAX; origin++)
		strbuf_release(&intake->backlog[origin]);
	cond_destroy(&intake->stop);
	mutex_destroy(&intake->lock);
}

void intake__add(struct intake *intake, enum origin origin, struct evlist *evlist)
{
	intake->evlists[origin] = evlist;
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

static int intake__pull(struct intake *intake)
{
	intake->last_pull = rdclock();
	for (int origin = 0; origin < ORIGIN_MAX; origin++) {
		struct strbuf *backlog = &intake->backlog[origin];

		evlist__for_each_ring(intake->evlists[origin], map) {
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
	struct intake *intake = arg;

	mutex_lock(&intake->lock);
	while (intake->running) {
		u64 now = rdclock(), due = intake->last_pull + PATIENCE_NS;
		struct timespec until;

		if (now >= due) {
			/* If memory is short, intake__take() will say so. */
			if (intake->backlog[ORIGIN_RECORDED].len +
			    intake->backlog[ORIGIN_WATCHED].len < MAX_BACKLOG)
				intake__pull(intake);
			due = now + PATIENCE_NS;
		}
		until = (struct timespec){ due / NSEC_PER_SEC, due % NSEC_PER_SEC };
		pthread_cond_clockwait(&intake->stop.cond, &intake->lock.lock, CLOCK_MONOTONIC,
				       &until);
	}
	mutex_unlock(&intake->lock);
	return NULL;
}

void intake__start_thread(struct intake *intake)
{
	sigset_t all, mask;

	if (intake->running)
		return;

	/* perf's handlers count on interrupting its own thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	intake->running = true;
	if (pthread_create(&intake->thread, NULL, pull_when_overdue, intake))
		intake->running = false;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void intake__stop_thread(struct intake *intake)
{
	if (!intake->running)
		return;
	mutex_lock(&intake->lock);
	intake->running = false;
	cond_signal(&intake->stop);
	mutex_unlock(&intake->lock);
	pthread_join(intake->thread, NULL);
}

int intake__take(struct intake *intake, struct strbuf records[ORIGIN_MAX])
{
	int err;

	mutex_lock(&intake->lock);
	err = intake__pull(intake);
	for (int origin = 0; origin < ORIGIN_MAX; origin++) {
		struct strbuf spare = records[origin];

		records[origin] = intake->backlog[origin];
		intake->backlog[origin] = spare;
		intake->backlog[origin].len = 0;
	}
	mutex_unlock(&intake->lock);
	return err;
}
