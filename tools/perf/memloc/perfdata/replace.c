// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "util/debug.h"
#include "memloc/perfdata/replace.h"

static FILE *open_temporary(struct replacement *file, const struct stat *old)
{
	mode_t mask = umask(0);
	FILE *stream = NULL;
	char *name;
	int fd;

	umask(mask);
	if ((old && access(file->path, W_OK)) || asprintf(&name, "%s.XXXXXX", file->path) < 0)
		return NULL;
	fd = mkstemp(name);
	if (fd < 0) {
		free(name);
		return NULL;
	}
	file->temporary = name;
	if (!fchmod(fd, old ? old->st_mode & 0777 : 0666 & ~mask))
		stream = fdopen(fd, "w");
	if (!stream)
		close(fd);
	return stream;
}

static bool is_stdout(const struct stat *st)
{
	struct stat out;

	return !fstat(STDOUT_FILENO, &out) && out.st_dev == st->st_dev && out.st_ino == st->st_ino;
}

static int replacement__release(struct replacement *file, bool failed)
{
	if (failed)
		pr_err("Cannot write %s: %s\n", file->path ?: "the report", strerror(errno));
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	return failed ? -EIO : 0;
}

int replacement__open(struct replacement *file, const char *path)
{
	struct stat st;
	bool exists = path && !stat(path, &st);

	*file = (struct replacement){ .stream = stdout };
	if (!path || !strcmp(path, "-") || (exists && is_stdout(&st)))
		return 0;

	/* At a file size limit, fail and clean up rather than die. */
	signal(SIGXFSZ, SIG_IGN);
	/* A symbolic link stays one. */
	file->path = realpath(path, NULL) ?: strdup(path);
	if (!file->path)
		file->stream = NULL;
	else if (exists && !S_ISREG(st.st_mode))
		file->stream = fopen(path, "w");
	else
		file->stream = open_temporary(file, exists ? &st : NULL);
	return file->stream ? 0 : replacement__release(file, true);
}

int replacement__close(struct replacement *file, bool keep)
{
	bool failed = fflush(file->stream) || ferror(file->stream);

	if (file->stream != stdout && fclose(file->stream))
		failed = true;
	if (keep && !failed && file->temporary)
		failed = rename(file->temporary, file->path);
	return replacement__release(file, failed);
}
