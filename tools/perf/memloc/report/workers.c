// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include "util/debug.h"
#include "util/mutex.h"
#include "memloc/aggregate/arena.h"
#include "memloc/read/limit.h"
#include "memloc/report/workers.h"

/* The reading is a third of the work, so more threads would only wait for it. */
#define MAX_THREADS	4
/* Large enough that locking and waking cost little. */
#define BATCH_SIZE	(8 * ACCESS_BATCH)
#define NR_BATCHES	8

/**
 * struct batch - Accesses on their way to all groupings.
 * @nr: How many there are.
 * @cells: The sum of the rows and members that each grouping had after them.
 * @accesses: The accesses.
 */
struct batch {
	size_t		nr;
	u64		cells;
	struct access	accesses[BATCH_SIZE];
};

/**
 * struct job - One grouping's way through the batches.
 * @grouping: The grouping.
 * @nr_done: How many batches it has had.
 * @taken: Whether a thread is at work on it.
 * @arena: Where its rows come from, once there are threads.
 */
struct job {
	struct grouping	*grouping;
	u64		nr_done;
	bool		taken;
	struct arena	arena;
};

/**
 * struct workers - A thread pool, and its work.
 * @max_cells: The limit on rows and members.
 * @batches: A ring. The one after those that are posted is being filled.
 * @nr_retired: How many batches all jobs have had, and are free again.
 * @nr_accesses: How many accesses it has been given.
 * @started: Whether the time has come to start the helpers.
 * @helpers: The threads besides the one that reads.
 * @nr_helpers: How many those are.
 * @lock: Guards the fields below, and the @cells of posted batches.
 * @has_work: Wakes the helpers.
 * @has_progress: Wakes the thread that reads.
 * @nr_posted: How many batches were ever handed to the jobs.
 * @error: The first error of a job.
 * @stopping: Whether the helpers are to end.
 * @nr_jobs: How many jobs there are.
 * @jobs: The jobs.
 */
struct workers {
	const struct limit	*max_cells;
	struct batch		*batches;
	u64			nr_retired, nr_accesses;
	bool			started;
	pthread_t		helpers[MAX_THREADS - 1];
	size_t			nr_helpers;

	struct mutex		lock;	/* for the rest */
	struct cond		has_work, has_progress;
	u64			nr_posted;
	int			error;
	bool			stopping;
	size_t			nr_jobs;
	struct job		jobs[];
};

struct workers *workers__new(size_t max_groupings, const struct limit *max_cells)
{
	struct workers *workers =
		calloc(1, sizeof(*workers) + max_groupings * sizeof(workers->jobs[0]));
	struct batch *batches = workers ? arena__alloc(NR_BATCHES * sizeof(*batches)) : NULL;

	if (!batches) {
		free(workers);
		return NULL;
	}
	workers->max_cells = max_cells;
	workers->batches = batches;
	mutex_init(&workers->lock);
	cond_init(&workers->has_work);
	cond_init(&workers->has_progress);
	return workers;
}

void workers__delete(struct workers *workers)
{
	if (!workers)
		return;
	mutex_lock(&workers->lock);
	workers->stopping = true;
	cond_broadcast(&workers->has_work);
	mutex_unlock(&workers->lock);
	while (workers->nr_helpers)
		pthread_join(workers->helpers[--workers->nr_helpers], NULL);

	cond_destroy(&workers->has_progress);
	cond_destroy(&workers->has_work);
	mutex_destroy(&workers->lock);
	arena__free(workers->batches, NR_BATCHES * sizeof(*workers->batches));
	free(workers);
}

void workers__take(struct workers *workers, struct grouping *grouping)
{
	workers->jobs[workers->nr_jobs++].grouping = grouping;
}

/*
 * The free job that is furthest behind, or NULL. The helpers search from one end and the
 * reader from the other, so that most jobs stay with the core that has their rows cached.
 */
static struct job *workers__pick(struct workers *workers, bool backwards)
{
	struct job *best = NULL;

	for (size_t i = 0; !workers->error && i < workers->nr_jobs; i++) {
		struct job *job = &workers->jobs[backwards ? workers->nr_jobs - 1 - i : i];

		if (!job->taken && job->nr_done < (best ? best->nr_done : workers->nr_posted))
			best = job;
	}
	return best;
}

/* Gives @job its next batch. The lock is dropped meanwhile. */
static void workers__work(struct workers *workers, struct job *job)
	EXCLUSIVE_LOCKS_REQUIRED(workers->lock)
{
	struct batch *batch = &workers->batches[job->nr_done % NR_BATCHES];
	int err;

	job->taken = true;
	/* A short recording is not worth a huge page for each view. */
	arena__use(workers->nr_helpers ? &job->arena : NULL);
	mutex_unlock(&workers->lock);
	err = grouping__add(job->grouping, batch->accesses, batch->nr);
	mutex_lock(&workers->lock);
	arena__use(NULL);

	batch->cells += grouping__nr_cells(job->grouping);
	workers->error = workers->error ?: err;
	job->nr_done++;
	job->taken = false;
}

static void *workers__run(void *arg)
{
	struct workers *workers = arg;

	mutex_lock(&workers->lock);
	while (!workers->stopping) {
		struct job *job = workers__pick(workers, /*backwards=*/false);

		if (job) {
			workers__work(workers, job);
			cond_signal(&workers->has_progress);
		} else {
			cond_wait(&workers->has_work, &workers->lock);
		}
	}
	mutex_unlock(&workers->lock);
	return NULL;
}

static u64 threads_wanted(void)
{
	struct limit threads;
	cpu_set_t allowed;

	/* That fails on a machine with more CPUs than the set holds. */
	limit__init(&threads, "threads", "mem.threads",
		    sched_getaffinity(0, sizeof(allowed), &allowed) ? MAX_THREADS :
								      CPU_COUNT(&allowed));
	return min_t(u64, threads.max, MAX_THREADS);
}

/* The work of a thread that cannot be started falls to the others. */
static void workers__start(struct workers *workers)
{
	u64 threads = min_t(u64, threads_wanted(), 1 + workers->nr_jobs);

	workers->started = true;
	while (1 + workers->nr_helpers < threads &&
	       !pthread_create(&workers->helpers[workers->nr_helpers], NULL, workers__run, workers))
		workers->nr_helpers++;
	pr_debug("Threads that count: %zu\n", 1 + workers->nr_helpers);
}

static bool workers__is_done_with(const struct workers *workers, u64 batch)
{
	for (size_t i = 0; i < workers->nr_jobs; i++) {
		if (workers->jobs[i].nr_done <= batch)
			return false;
	}
	return true;
}

/* Helps and waits until no more than @pending batches are in use. */
static int workers__retire(struct workers *workers, u64 pending)
	EXCLUSIVE_LOCKS_REQUIRED(workers->lock)
{
	while (!workers->error && workers->nr_posted - workers->nr_retired > pending) {
		struct batch *oldest = &workers->batches[workers->nr_retired % NR_BATCHES];
		struct job *job;

		if (workers__is_done_with(workers, workers->nr_retired)) {
			workers->error = limit__check(workers->max_cells, oldest->cells);
			workers->nr_retired++;
			oldest->nr = 0;
			continue;
		}
		job = workers__pick(workers, /*backwards=*/true);
		if (!job) {
			cond_wait(&workers->has_progress, &workers->lock);
			continue;
		}
		workers__work(workers, job);
		/* A helper may have gone to sleep while that job was taken. */
		if (job->nr_done < workers->nr_posted)
			cond_signal(&workers->has_work);
	}
	return workers->error;
}

static struct batch *workers__filling(const struct workers *workers)
{
	return &workers->batches[workers->nr_posted % NR_BATCHES];
}

static int workers__post(struct workers *workers, u64 pending)
{
	size_t nr = workers__filling(workers)->nr;
	int err;

	mutex_lock(&workers->lock);
	if (nr && !workers->error)
		workers->nr_posted++;
	/* To wake a thread takes as long as to count hundreds of accesses, so let work pile up. */
	if (pending ? workers->nr_posted % (NR_BATCHES / 2) == 0 : nr >= ACCESS_BATCH)
		cond_broadcast(&workers->has_work);
	if (!workers->started && workers->nr_accesses >= (NR_BATCHES - 1) * BATCH_SIZE)
		workers__start(workers);
	err = workers__retire(workers, pending);
	mutex_unlock(&workers->lock);
	return err;
}

int workers__add(struct workers *workers, const struct access *accesses, size_t nr, u64 cells)
{
	struct batch *batch = workers__filling(workers);

	memcpy(batch->accesses + batch->nr, accesses, nr * sizeof(*accesses));
	batch->nr += nr;
	workers->nr_accesses += nr;
	batch->cells = cells;
	return batch->nr + ACCESS_BATCH > BATCH_SIZE ? workers__post(workers, NR_BATCHES - 1) : 0;
}

int workers__catch_up(struct workers *workers)
{
	return workers__post(workers, 0);
}
