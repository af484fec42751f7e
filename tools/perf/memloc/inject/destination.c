// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/zalloc.h>
#include "util/data.h"
#include "util/debug.h"
#include "util/util.h"
#include "memloc/inject/destination.h"

/* Few system calls, yet it stays in the cache. */
static char buffer[256 * 1024];

/* A device, an empty file or a link to one has nothing to lose, and keeps its inode. */
static bool is_written_directly(const char *path)
{
	struct stat st;

	if (!strcmp(path, "-"))
		return true;
	return !lstat(path, &st) && (stat(path, &st) || (!st.st_size && !S_ISDIR(st.st_mode)));
}

/* In a folder of its own, since a recording can be a folder too. */
static int name_draft(struct inject_output *output)
{
	const char *slash = strrchr(output->path, '/');
	int dir_len = slash ? slash + 1 - output->path : 0;
	char *dir;

	if (asprintf(&dir, "%.*s.perf-inject-XXXXXX", dir_len, output->path) < 0)
		return -1;
	if (!mkdtemp(dir)) {
		free(dir);
		return -1;
	}
	output->draft_dir = dir;
	if (asprintf(&output->draft, "%s/draft", dir) < 0) {
		output->draft = NULL;
		return -1;
	}
	output->data->path = output->draft;
	return 0;
}

static void remove_draft(struct inject_output *output)
{
	int saved_errno = errno;

	if (output->draft_dir)
		rm_rf(output->draft_dir);
	zfree(&output->draft_dir);
	zfree(&output->draft);
	output->data->path = output->path;
	errno = saved_errno;
}

static int open_stream(struct perf_data *data)
{
	FILE *stream;

	if (perf_data__open(data))
		return -1;
	if (data->use_stdio)
		return 0;

	stream = fdopen(data->file.fd, "w");
	if (!stream) {
		perf_data__close(data);
		return -1;
	}
	data->file.fptr = stream;
	data->use_stdio = true;
	return 0;
}

int inject_output__open(struct inject_output *output, struct perf_data *data, bool live)
{
	*output = (struct inject_output) { .data = data, .path = data->path };

	if ((!is_written_directly(data->path) && name_draft(output)) || open_stream(data)) {
		remove_draft(output);
		return -1;
	}

	/* The next command in a live pipeline should not wait for a large buffer to fill. */
	if (!live || !data->is_pipe)
		setvbuf(data->file.fptr, buffer, _IOFBF, sizeof(buffer));
	/* A size limit is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	return 0;
}

int inject_output__failed(const struct inject_output *output)
{
	int err = errno ?: EIO;

	pr_err("Can't write %s: %s\n", output->data->is_pipe ? "to stdout" : output->path,
	       strerror(err));
	return -err;
}

off_t inject_output__flush(struct inject_output *output)
{
	FILE *stream = output->data->file.fptr;

	/* ferror(): not every writer looks at its result. */
	if (fflush(stream) || ferror(stream))
		return -1;
	return output->data->is_pipe ? 0 : lseek(fileno(stream), 0, SEEK_CUR);
}

/* Like every perf command, keeps what was at the path as PATH.old. */
static int publish(const char *draft, const char *path)
{
	char old[PATH_MAX + sizeof(".old")];
	struct stat st;

	if (lstat(path, &st))
		return rename(draft, path);

	snprintf(old, sizeof(old), "%s.old", path);
	if (rm_rf_perf_data(old)) {
		pr_err("Can't remove old data: %s\n", old);
		return -1;
	}
	if (rename(path, old))
		return -1;
	if (!rename(draft, path))
		return 0;
	if (rename(old, path))
		pr_err("What was in %s is now in %s\n", path, old);
	return -1;
}

int inject_output__commit(struct inject_output *output)
{
	/* --vm-time-correlation changes its input and has no output. */
	if (!output->data)
		return 0;

	if (inject_output__flush(output) < 0 ||
	    (output->draft && publish(output->draft, output->path)))
		return inject_output__failed(output);
	output->committed = true;
	return 0;
}

void inject_output__close(struct inject_output *output)
{
	bool was_empty = !output->draft && !output->data->is_pipe;

	perf_data__close(output->data);
	if (was_empty && !output->committed && truncate(output->path, 0))
		pr_debug("Can't empty %s: %m\n", output->path);
	remove_draft(output);
}
