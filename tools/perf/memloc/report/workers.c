// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include "util/debug.h"
#include "util/mutex.h"
#include "memloc/aggregate/pool.h"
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
 * @pool: Where its rows come from, once there are threads.
 */
struct job {
	struct grouping	*grouping;
	u64		nr_done;
	bool		taken;
	struct pool	pool;
};

/**
 * struct crew - The threads, and their work.
 * @max_cells: The limit on rows and members.
 * @batches: A ring. The one after those that are posted is being filled.
 * @nr_retired: How many batches all jobs have had, and are free again.
 * @nr_accesses: How many accesses it has been given.
 * @hired: Whether the time has come to start the helpers.
 * @helpers: The threads besides the one that reads.
 * @nr_helpers: How many those are.
 * @lock: Guards the fields below, and the @cells of posted batches.
 * @has_work: Wakes the helpers.
 * @has_progress: Wakes the thread that reads.
 * @nr_posted: How many batches were ever handed to the jobs.
 * @error: The first error of a job.
 * @dismissed: Whether the helpers are to end.
 * @nr_jobs: How many jobs there are.
 * @jobs: The jobs.
 */
struct crew {
	const struct limit	*max_cells;
	struct batch		*batches;
	u64			nr_retired, nr_accesses;
	bool			hired;
	pthread_t		helpers[MAX_THREADS - 1];
	size_t			nr_helpers;

	struct mutex		lock;	/* for the rest */
	struct cond		has_work, has_progress;
	u64			nr_posted;
	int			error;
	bool			dismissed;
	size_t			nr_jobs;
	struct job		jobs[];
};

struct crew *crew__new(size_t max_groupings, const struct limit *max_cells)
{
	struct crew *crew = calloc(1, sizeof(*crew) + max_groupings * sizeof(crew->jobs[0]));
	struct batch *batches = crew ? pool__alloc(NR_BATCHES * sizeof(*batches)) : NULL;

	if (!batches) {
		free(crew);
		return NULL;
	}
	crew->max_cells = max_cells;
	crew->batches = batches;
	mutex_init(&crew->lock);
	cond_init(&crew->has_work);
	cond_init(&crew->has_progress);
	return crew;
}

void crew__delete(struct crew *crew)
{
	if (!crew)
		return;
	mutex_lock(&crew->lock);
	crew->dismissed = true;
	cond_broadcast(&crew->has_work);
	mutex_unlock(&crew->lock);
	while (crew->nr_helpers)
		pthread_join(crew->helpers[--crew->nr_helpers], NULL);

	cond_destroy(&crew->has_progress);
	cond_destroy(&crew->has_work);
	mutex_destroy(&crew->lock);
	pool__free(crew->batches, NR_BATCHES * sizeof(*crew->batches));
	free(crew);
}

void crew__take(struct crew *crew, struct grouping *grouping)
{
	crew->jobs[crew->nr_jobs++].grouping = grouping;
}

/*
 * The free job that is furthest behind, or NULL. The helpers search from one end and the
 * reader from the other, so that most jobs stay with the core that has their rows cached.
 */
static struct job *crew__pick(struct crew *crew, bool backwards)
{
	struct job *best = NULL;

	for (size_t i = 0; !crew->error && i < crew->nr_jobs; i++) {
		struct job *job = &crew->jobs[backwards ? crew->nr_jobs - 1 - i : i];

		if (!job->taken && job->nr_done < (best ? best->nr_done : crew->nr_posted))
			best = job;
	}
	return best;
}

/* Gives @job its next batch. The lock is dropped meanwhile. */
static void crew__work(struct crew *crew, struct job *job) EXCLUSIVE_LOCKS_REQUIRED(crew->lock)
{
	struct batch *batch = &crew->batches[job->nr_done % NR_BATCHES];
	int err;

	job->taken = true;
	/* A short recording is not worth a huge page for each view. */
	pool__use(crew->nr_helpers ? &job->pool : NULL);
	mutex_unlock(&crew->lock);
	err = grouping__add(job->grouping, batch->accesses, batch->nr);
	mutex_lock(&crew->lock);
	pool__use(NULL);

	batch->cells += grouping__nr_cells(job->grouping);
	crew->error = crew->error ?: err;
	job->nr_done++;
	job->taken = false;
}

static void *crew__help(void *arg)
{
	struct crew *crew = arg;

	mutex_lock(&crew->lock);
	while (!crew->dismissed) {
		struct job *job = crew__pick(crew, /*backwards=*/false);

		if (job) {
			crew__work(crew, job);
			cond_signal(&crew->has_progress);
		} else {
			cond_wait(&crew->has_work, &crew->lock);
		}
	}
	mutex_unlock(&crew->lock);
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
static void crew__hire(struct crew *crew)
{
	u64 threads = min_t(u64, threads_wanted(), 1 + crew->nr_jobs);

	crew->hired = true;
	while (1 + crew->nr_helpers < threads &&
	       !pthread_create(&crew->helpers[crew->nr_helpers], NULL, crew__help, crew))
		crew->nr_helpers++;
	pr_debug("Threads that count: %zu\n", 1 + crew->nr_helpers);
}

static bool crew__is_done_with(const struct crew *crew, u64 batch)
{
	for (size_t i = 0; i < crew->nr_jobs; i++) {
		if (crew->jobs[i].nr_done <= batch)
			return false;
	}
	return true;
}

/* Helps and waits until no more than @pending batches are in use. */
static int crew__retire(struct crew *crew, u64 pending) EXCLUSIVE_LOCKS_REQUIRED(crew->lock)
{
	while (!crew->error && crew->nr_posted - crew->nr_retired > pending) {
		struct batch *oldest = &crew->batches[crew->nr_retired % NR_BATCHES];
		struct job *job;

		if (crew__is_done_with(crew, crew->nr_retired)) {
			crew->error = limit__check(crew->max_cells, oldest->cells);
			crew->nr_retired++;
			oldest->nr = 0;
			continue;
		}
		job = crew__pick(crew, /*backwards=*/true);
		if (!job) {
			cond_wait(&crew->has_progress, &crew->lock);
			continue;
		}
		crew__work(crew, job);
		/* A helper may have gone to sleep while that job was taken. */
		if (job->nr_done < crew->nr_posted)
			cond_signal(&crew->has_work);
	}
	return crew->error;
}

static struct batch *crew__filling(const struct crew *crew)
{
	return &crew->batches[crew->nr_posted % NR_BATCHES];
}

static int crew__post(struct crew *crew, u64 pending)
{
	size_t nr = crew__filling(crew)->nr;
	int err;

	mutex_lock(&crew->lock);
	if (nr && !crew->error)
		crew->nr_posted++;
	/* To wake a thread takes longer than to count a few accesses. */
	if (nr >= ACCESS_BATCH)
		cond_broadcast(&crew->has_work);
	if (!crew->hired && crew->nr_accesses >= (NR_BATCHES - 1) * BATCH_SIZE)
		crew__hire(crew);
	err = crew__retire(crew, pending);
	mutex_unlock(&crew->lock);
	return err;
}

int crew__add(struct crew *crew, const struct access *accesses, size_t nr, u64 cells)
{
	struct batch *batch = crew__filling(crew);

	memcpy(batch->accesses + batch->nr, accesses, nr * sizeof(*accesses));
	batch->nr += nr;
	crew->nr_accesses += nr;
	batch->cells = cells;
	return batch->nr + ACCESS_BATCH > BATCH_SIZE ? crew__post(crew, NR_BATCHES - 1) : 0;
}

int crew__catch_up(struct crew *crew)
{
	return crew__post(crew, 0);
}
