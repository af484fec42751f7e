// SPDX-License-Identifier: GPL-2.0
/*
 * Opening perf.data deletes perf.data.old and renames perf.data to it, long
 * before it is known whether the events open and the command exists. So the
 * oldest file is only set aside, and all is put back if the start fails.
 *
 * Recording under a temporary name would be simpler, but a recorder that is
 * killed early would leave the previous recording to pass for the new one.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <linux/zalloc.h>

#include "memloc/perfdata/backup.h"
#include "util/debug.h"
#include "util/util.h"

static bool is_pipe(const char *path)
{
	struct stat st;

	return path ? !strcmp(path, "-") : !fstat(STDOUT_FILENO, &st) && S_ISFIFO(st.st_mode);
}

static int move_data(const char *from, const char *to)
{
	int err = rename(from, to) ? -errno : 0;

	if (err)
		pr_err("Can't move data: %s (%s to %s)\n", strerror(-err), from, to);
	return err;
}

static int set_oldest_aside(struct backup *backup)
{
	struct stat st;
	char *aside;
	int err;

	/* perf_data__open() rotates only a file with something in it. */
	if (stat(backup->path, &st) || !st.st_size || lstat(backup->old, &st))
		return 0;

	if (asprintf(&aside, "%s.%d", backup->old, getpid()) < 0)
		return -ENOMEM;
	err = move_data(backup->old, aside);
	if (err)
		free(aside);
	else
		backup->aside = aside;
	return err;
}

/* Call before the output is opened and the command is forked. A NULL path is the default. */
int backup__begin(struct backup *backup, const char *path)
{
	if (is_pipe(path))
		return 0;

	path = path ?: "perf.data";
	if (asprintf(&backup->old, "%s.old", path) < 0)
		return -ENOMEM;
	if (pipe2(backup->exec_pipe, O_CLOEXEC)) {
		pr_err("failed to create a pipe: %m\n");
		zfree(&backup->old);
		return -1;
	}

	backup->path = path;
	backup->existed = !lstat(path, &backup->before);
	return set_oldest_aside(backup);
}

static void *remove_oldest(void *aside)
{
	if (rm_rf_perf_data(aside))
		pr_warning("Can't remove old data, which is now in %s\n", (char *)aside);
	return NULL;
}

/* Deleting gigabytes takes longer than the ring buffers last. */
static void remove_oldest_meanwhile(struct backup *backup)
{
	sigset_t all, mask;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	backup->removing = !pthread_create(&backup->remover, NULL, remove_oldest, backup->aside);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (!backup->removing)
		remove_oldest(backup->aside);
}

/* Call once the command, if any, was let go. A failed exec has been signalled on return. */
void backup__await_exec(struct backup *backup)
{
	struct pollfd hangup = { .fd = backup->exec_pipe[0] };

	if (!backup->path)
		return;

	/* The command's copy closes when it execs, or exits after it has sent the error. */
	close(backup->exec_pipe[1]);
	backup->exec_pipe[1] = -1;
	poll(&hangup, 1, -1);
}

void backup__started(struct backup *backup)
{
	backup->started = true;
	if (backup->aside)
		remove_oldest_meanwhile(backup);
}

static bool holds_previous(const struct backup *backup, const char *path)
{
	struct stat st;

	return backup->existed && !lstat(path, &st) &&
	       st.st_dev == backup->before.st_dev && st.st_ino == backup->before.st_ino;
}

static void undo(const struct backup *backup)
{
	if (holds_previous(backup, backup->path)) {
		/* It was not rotated: a device, or an empty file that now has a header. */
		if (S_ISREG(backup->before.st_mode) && !backup->before.st_size &&
		    truncate(backup->path, 0))
			pr_debug("Can't empty %s: %m\n", backup->path);
	} else if (!backup->existed) {
		rm_rf_perf_data(backup->path);
	} else if (holds_previous(backup, backup->old)) {
		rm_rf_perf_data(backup->path);
		if (move_data(backup->old, backup->path))
			return;
	}

	if (backup->aside)
		move_data(backup->aside, backup->old);
}

/* Puts everything back, unless the recording has started. */
void backup__end(struct backup *backup)
{
	if (!backup->path)
		return;

	if (!backup->started)
		undo(backup);
	if (backup->removing)
		pthread_join(backup->remover, NULL);

	close(backup->exec_pipe[0]);
	if (backup->exec_pipe[1] >= 0)
		close(backup->exec_pipe[1]);
	zfree(&backup->old);
	zfree(&backup->aside);
	backup->path = NULL;
}
