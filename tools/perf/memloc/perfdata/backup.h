/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BACKUP_H
#define __PERF_MEMLOC_BACKUP_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/stat.h>

/* What it takes to undo the opening of perf record's output. */
struct backup {
	const char *path;	/* NULL: nothing to undo */
	char *old;		/* path.old */
	char *aside;		/* where the previous path.old waits, if there was one */
	bool existed;
	struct stat before;	/* of path, if it existed */
	int exec_pipe[2];
	bool started;
	bool removing;
	pthread_t remover;
};

int backup__begin(struct backup *backup, const char *path);
void backup__await_exec(struct backup *backup);
void backup__started(struct backup *backup);
void backup__end(struct backup *backup);

#endif /* __PERF_MEMLOC_BACKUP_H */
