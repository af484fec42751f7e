// SPDX-License-Identifier: GPL-2.0
/*
 * perf record opens its output long before it is known whether the events open
 * and the command exists. The previous files are put back if they do not.
 *
 * Recording under a temporary name would be simpler, but a recorder that is
 * killed would leave the previous recording to pass for the new one.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include "util/debug.h"
#include "memloc/record/helper_thread.h"
#include "memloc/record/rotation.h"

static const char *default_path(void)
{
	struct stat st;

	return !fstat(STDOUT_FILENO, &st) && S_ISFIFO(st.st_mode) ? "-" : "perf.data";
}

int rotation__begin(struct rotation *rotation, const char *path)
{
	*rotation = (struct rotation){ .exec_pipe = { -1, -1 } };
	if (pipe2(rotation->exec_pipe, O_CLOEXEC)) {
		pr_err("failed to create a pipe: %m\n");
		return -1;
	}
	return replacement__begin(&rotation->file, path ?: default_path(), /*is_recording=*/true) ?:
	       replacement__make_room(&rotation->file);
}

static void *drop_oldest(void *file)
{
	replacement__drop_oldest(file);
	return NULL;
}

void rotation__await_exec(struct rotation *rotation)
{
	struct pollfd hangup = { .fd = rotation->exec_pipe[0] };

	/* The command's copy closes when it execs, or exits after it has sent the error. */
	close(rotation->exec_pipe[1]);
	rotation->exec_pipe[1] = -1;
	poll(&hangup, 1, -1);
}

void rotation__decide(struct rotation *rotation, bool started)
{
	rotation->started = started;
	/* Deleting gigabytes takes longer than the ring buffers last. */
	if (started && rotation->file.aside)
		rotation->removing = helper_thread__start(&rotation->remover, drop_oldest,
							  &rotation->file);
}

void rotation__end(struct rotation *rotation)
{
	if (rotation->removing)
		pthread_join(rotation->remover, NULL);
	replacement__end(&rotation->file, rotation->started);

	for (int end = 0; end < 2; end++) {
		if (rotation->exec_pipe[end] >= 0)
			close(rotation->exec_pipe[end]);
	}
}
