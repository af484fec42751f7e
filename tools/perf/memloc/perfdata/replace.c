// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/hashmap.h"
#include "util/util.h"
#include "memloc/perfdata/replace.h"

#define LOCK_TRIES	4

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool has_nothing_to_lose(const char *path, bool is_recording)
{
	struct stat st;

	/* A link that leads nowhere. */
	if (stat(path, &st))
		return true;
	if (S_ISDIR(st.st_mode))
		return !is_recording;
	return !S_ISREG(st.st_mode) || !st.st_size;
}

/*
 * A lock on the file would not last through renaming it, and a lock file would be
 * litter. So the name stands for a byte of its folder. A folder takes only read
 * locks, but tells whether anyone else has one.
 */
static bool is_ours_alone(int folder, const char *name)
{
	const struct flock byte = { .l_start = str_hash(name) >> 2, .l_len = 1 };
	struct flock mine = byte, other = byte;

	mine.l_type = F_RDLCK;
	other.l_type = F_WRLCK;
	if (fcntl(folder, F_OFD_SETLK, &mine) || fcntl(folder, F_OFD_GETLK, &other) ||
	    other.l_type == F_UNLCK)
		return true;
	mine.l_type = F_UNLCK;
	fcntl(folder, F_OFD_SETLK, &mine);
	return false;
}

static int reserve_name(struct replacement *file)
{
	const char *slash = strrchr(file->path, '/');
	char *folder;
	struct stat st;

	if (!stat(file->path, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
		return 0;
	folder = slash ? strndup(file->path, slash + 1 - file->path) : strdup(".");
	if (folder)
		file->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	free(folder);

	/* Two that ask at the same moment both give way, for different times. */
	for (int try = 1; file->lock >= 0; try++) {
		if (is_ours_alone(file->lock, slash ? slash + 1 : file->path))
			break;
		if (try == LOCK_TRIES) {
			pr_err("Another perf is writing %s. Choose another name with -o.\n",
			       file->path);
			close(file->lock);
			zfree(&file->path);
			errno = EBUSY;
			return -EBUSY;
		}
		usleep(getpid() % 16 * try * 500);
	}
	return 0;
}

int replacement__begin(struct replacement *file, const char *path, bool is_recording)
{
	*file = (struct replacement){ .lock = -1 };
	if (!path || !strcmp(path, "-"))
		return 0;

	file->path = (is_recording ? NULL : realpath(path, NULL)) ?: strdup(path);
	if (!file->path || reserve_name(file))
		return -errno;
	file->existed = !lstat(file->path, &file->before);
	file->direct = file->existed && has_nothing_to_lose(file->path, is_recording);

	if (is_recording && asprintf(&file->old, "%s.old", path) < 0) {
		file->old = NULL;
		return -errno;
	}
	return 0;
}

static int rename_data(const char *from, const char *to)
{
	int err = rename(from, to) ? errno : 0;

	if (err)
		pr_err("Can't move data: %s (%s to %s)\n", strerror(err), from, to);
	errno = err;
	return -err;
}

int replacement__make_room(struct replacement *file)
{
	struct stat st;
	char *aside;

	if (!file->existed || file->direct || !file->old)
		return 0;

	if (!lstat(file->old, &st)) {
		if (asprintf(&aside, "%s.%d", file->old, getpid()) < 0)
			return -errno;
		if (rename_data(file->old, aside)) {
			free(aside);
			return -errno;
		}
		file->aside = aside;
	}
	return rename_data(file->path, file->old);
}

/* The draft that a signal would leave behind, or NULL. */
static const struct replacement *unfinished;
static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM };

static void remove_draft_and_die(int number)
{
	if (unfinished) {
		unlink(unfinished->draft);
		rmdir(unfinished->draft_dir);
	}
	signal(number, SIG_DFL);
	raise(number);
}

static int make_draft_dir(struct replacement *file)
{
	const char *slash = strrchr(file->path, '/');
	char *name;

	if (asprintf(&name, "%.*s.perf-XXXXXX", slash ? (int)(slash + 1 - file->path) : 0,
		     file->path) < 0)
		return -1;
	if (!mkdtemp(name)) {
		free(name);
		return -1;
	}
	file->draft_dir = name;
	if (asprintf(&name, "%s/draft", file->draft_dir) < 0)
		return -1;
	file->draft = name;
	unfinished = file;
	return 0;
}

const char *replacement__draft(struct replacement *file)
{
	sigset_t fatal, before;
	struct sigaction old;
	int err;

	/* A size limit is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	if (!file->path || file->direct)
		return file->path ?: "-";

	sigemptyset(&fatal);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		sigaddset(&fatal, fatal_signals[i]);
		if (!sigaction(fatal_signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			signal(fatal_signals[i], remove_draft_and_die);
	}
	/* The handler must know of the folder from the moment that it exists. */
	sigprocmask(SIG_BLOCK, &fatal, &before);
	err = make_draft_dir(file);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err ? NULL : file->draft;
}

int replacement__publish(struct replacement *file)
{
	if (!file->draft)
		return 0;
	if (file->existed && !file->old && chmod(file->draft, file->before.st_mode & 0777))
		return -errno;
	return replacement__make_room(file) ?: rename(file->draft, file->path) ? -errno : 0;
}

void replacement__drop_oldest(struct replacement *file)
{
	if (file->aside && rm_rf_perf_data(file->aside))
		pr_warning("Can't remove old data, which is now in %s\n", file->aside);
	zfree(&file->aside);
}

static void put_back(const struct replacement *file)
{
	struct stat st;

	if (file->direct) {
		if (truncate(file->path, 0))
			pr_debug("Can't empty %s: %m\n", file->path);
	} else if (!file->existed) {
		if (!file->draft_dir && file->old)
			rm_rf_perf_data(file->path);
	} else if (file->old && !lstat(file->old, &st) && same_file(&st, &file->before) &&
		   (lstat(file->path, &st) || !same_file(&st, &file->before))) {
		rm_rf_perf_data(file->path);
		if (rename_data(file->old, file->path))
			return;
	}
	if (file->aside)
		rename_data(file->aside, file->old);
}

void replacement__end(struct replacement *file, bool keep)
{
	int saved_errno = errno;

	if (keep)
		replacement__drop_oldest(file);
	else if (file->path)
		put_back(file);
	if (file->draft_dir) {
		rm_rf(file->draft_dir);
		unfinished = NULL;
	}
	if (file->path && file->lock >= 0)
		close(file->lock);

	zfree(&file->path);
	zfree(&file->old);
	zfree(&file->aside);
	zfree(&file->draft_dir);
	zfree(&file->draft);
	errno = saved_errno;
}

static int cannot_write(struct replacement *file)
{
	pr_err("Cannot write %s: %m\n", file->path ?: "the report");
	replacement__end(file, false);
	return -EIO;
}

static bool is_stdout(const char *path)
{
	struct stat st, out;

	return !stat(path, &st) && !fstat(STDOUT_FILENO, &out) && same_file(&st, &out);
}

int replacement__open(struct replacement *file, const char *path)
{
	const char *name;

	if (replacement__begin(file, path && is_stdout(path) ? NULL : path, /*is_recording=*/false))
		return cannot_write(file);
	file->stream = stdout;
	if (!file->path)
		return 0;

	/* Renaming over a read-only file would succeed. */
	if (file->existed && !file->direct && access(file->path, W_OK))
		return cannot_write(file);
	name = replacement__draft(file);
	file->stream = name ? fopen(name, "w") : NULL;
	return file->stream ? 0 : cannot_write(file);
}

int replacement__close(struct replacement *file, bool keep)
{
	bool failed = fflush(file->stream) || ferror(file->stream);

	if (file->stream != stdout && fclose(file->stream))
		failed = true;
	if (failed || (keep && replacement__publish(file)))
		return cannot_write(file);
	replacement__end(file, keep);
	return 0;
}
