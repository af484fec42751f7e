// SPDX-License-Identifier: GPL-2.0
/*
 * Fills perf's build-id cache, in perf's layout. perf does that itself only when the
 * recording is over, and then with hard links, which change if the file is rewritten.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <linux/kernel.h>
#include <linux/mount.h>
#include <internal/lib.h>
#include "util/build-id.h"
#include "util/debug.h"
#include "util/util.h"
#include "memloc/compat.h"
#include "memloc/perfdata/binary_copy.h"
#include "memloc/record/copier.h"
#include "memloc/record/helper_thread.h"

#define MAX_WAITING	32

/* The headers in tools/ have only some of the numbers. */
#ifndef __NR_open_tree
#define __NR_open_tree	428
#endif

struct copy_job {
	int		fd;
	struct stat	st;
	char		id[SBUILD_ID_SIZE];
	char		name[];
};

/* A larger file of the same build is the one that was not stripped. */
static bool is_cached(const char *id, const struct stat *st)
{
	char link[PATH_MAX], path[PATH_MAX + 8];
	struct stat cached;

	if (!build_id_cache__linkname(id, link, sizeof(link)))
		return false;
	snprintf(path, sizeof(path), "%s/elf", link);
	return !stat(path, &cached) && cached.st_nlink == 1 && cached.st_size >= st->st_size &&
	       !binary__has_other_id(path, id);
}

/* Makes .build-id/xx/yyy lead to a folder, and puts that path into @link. */
static int make_folder(const struct copy_job *job, char *link)
{
	/* A memfd can have any name. */
	const char *name = strstr(job->name, "/..") ? "/unnamed" : job->name;
	char path[2 * PATH_MAX];

	if (!build_id_cache__linkname(job->id, link, PATH_MAX))
		return -1;
	if (!access(link, F_OK))
		return 0;

	snprintf(path, sizeof(path), "%s/.build-id/%.2s", buildid_dir, job->id);
	if (mkdir_p(path, 0755))
		return -1;
	snprintf(path, sizeof(path), "%s%s/%s", buildid_dir, name, job->id);
	if (mkdir_p(path, 0755))
		return -1;
	snprintf(path, sizeof(path), "../..%s/%s", name, job->id);
	unlink(link);
	return symlink(path, link) && errno != EEXIST ? -1 : 0;
}

static void copy_job__run(const struct copy_job *job)
{
	char link[PATH_MAX], path[PATH_MAX + 8];

	if (!make_folder(job, link)) {
		snprintf(path, sizeof(path), "%s/elf", link);
		if (!binary__copy(job->fd, &job->st, path))
			return;
	}
	pr_debug("Cannot copy %s to %s: %m\n", job->name, buildid_dir);
}

static void *copier__work(void *arg)
{
	struct copier *copier = arg;
	struct copy_job *job;

	while (readn(copier->jobs[0], &job, sizeof(job)) > 0) {
		copy_job__run(job);
		close(job->fd);
		free(job);
		sem_post(&copier->room);
	}
	return NULL;
}

static bool copier__start(struct copier *copier)
{
	if (copier->running || pipe2(copier->jobs, O_CLOEXEC))
		return copier->running;
	sem_init(&copier->room, 0, MAX_WAITING);
	copier->running = helper_thread__start(&copier->thread, copier__work, copier);
	if (!copier->running) {
		close(copier->jobs[0]);
		close(copier->jobs[1]);
	}
	return copier->running;
}

/* Read through a mount of our own, where that is allowed, the file keeps no umount waiting. */
static int open_for_reading(int fd)
{
	int own = syscall(__NR_open_tree, fd, "",
			  AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", own < 0 ? fd : own);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (own >= 0)
		close(own);
	return fd;
}

void copier__add(struct copier *copier, int fd, const struct stat *st, const char *name,
		 const struct build_id *id)
{
	struct copy_job *job = malloc(sizeof(*job) + strlen(name) + 1);

	if (!job)
		return;
	job->st = *st;
	strcpy(job->name, name);
	build_id__snprintf(id, job->id, sizeof(job->id));
	job->fd = is_cached(job->id, st) || !copier__start(copier) ? -1 : open_for_reading(fd);
	if (job->fd < 0) {
		free(job);
		return;
	}
	while (sem_wait(&copier->room))
		;
	writen(copier->jobs[1], &job, sizeof(job));
}

void copier__finish(struct copier *copier)
{
	if (!copier->running)
		return;
	close(copier->jobs[1]);
	pthread_join(copier->thread, NULL);
	close(copier->jobs[0]);
	sem_destroy(&copier->room);
	copier->running = false;
}
