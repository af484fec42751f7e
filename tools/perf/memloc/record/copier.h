/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_COPIER_H
#define __PERF_MEMLOC_COPIER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

struct build_id;
struct stat;

/**
 * struct copier - Copies binaries into perf's build-id cache. All zeroes is an idle one.
 * @running: Whether the thread and the rest exist.
 * @thread: Does the copying, so that a large file does not hold up the recording.
 * @jobs: A pipe of pointers to the jobs.
 * @room: Counts how many more files may be waiting, each with a descriptor.
 */
struct copier {
	bool		running;
	pthread_t	thread;
	int		jobs[2];
	sem_t		room;
};

/*
 * Copies the file at the O_PATH descriptor @fd, unless the cache has it, or it is no longer
 * as @st says. @name is the path that it ran under. A failure costs only the copy.
 */
void copier__add(struct copier *copier, int fd, const struct stat *st, const char *name,
		 const struct build_id *id);
/* Waits for all copies. */
void copier__finish(struct copier *copier);

#endif /* __PERF_MEMLOC_COPIER_H */
