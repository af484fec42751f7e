// SPDX-License-Identifier: GPL-2.0
/*
 * The library is part of the perf binary, so that it is there wherever perf is copied.
 *
 * The loader complains on standard error about a preload that it cannot use. So the
 * file stays after the recording, for programs that start later, and any user can read
 * it, for those that drop their privileges. Its folder is named after its content.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/build-id.h"
#include "memloc/heap/install.h"
#include "memloc/heap/wire.h"
#include "memloc/model/key.h"

/* There is a library for x86-64 alone. */
#ifdef HEAP_LIBRARY_FILE
#define LIBRARY_BYTES	".incbin \"" HEAP_LIBRARY_FILE "\"\n"
#else
#define LIBRARY_BYTES	"\n"
#endif

asm(".pushsection .rodata\n"
	"heap_library: " LIBRARY_BYTES
	"heap_library_end:\n"
	".popsection");

/* Whoever else could write there could run code in the profiled program. */
static bool make_own_folder(const char *path)
{
	struct stat status;

	if (!mkdir(path, 0755))
		chmod(path, 0755);
	return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & 0022);
}

static bool has_content(const char *path, const void *content, size_t size)
{
	char *found = NULL;
	size_t found_size;
	bool same = !filename__read_str(path, &found, &found_size) && found_size == size &&
		    !memcmp(found, content, size);

	free(found);
	return same;
}

static bool install_file(const char *path, const void *content, size_t size)
{
	char temp[PATH_MAX];
	bool done;
	int fd;

	if (!access(path, F_OK) && has_content(path, content, size))
		return true;

	/* Another recorder may be doing the same. */
	scnprintf(temp, sizeof(temp), "%s.XXXXXX", path);
	fd = mkostemp(temp, O_CLOEXEC);
	if (fd < 0)
		return false;
	done = writen(fd, content, size) == (ssize_t)size && !fchmod(fd, 0644);
	done = !close(fd) && done && !rename(temp, path);
	if (!done)
		unlink(temp);
	return done;
}

static char *install_under(const char *parent)
{
	size_t size = heap_library_end - heap_library;
	char folder[PATH_MAX / 2], *name;
	struct statvfs mount;
	u64 hash = 0;

	/* LD_PRELOAD has no way to quote these. */
	if (parent[0] != '/' || strpbrk(parent, " :$") || statvfs(parent, &mount) ||
	    (mount.f_flag & ST_NOEXEC))
		return NULL;
	for (size_t i = 0; i < size; i++)
		hash = key__mix(hash, heap_library[i]);
	scnprintf(folder, sizeof(folder), "%s/perf-heap-%u-%08x", parent, geteuid(),
		  (u32)(hash >> 32));
	if (!make_own_folder(folder) || asprintf(&name, "%s/" WIRE_LIBRARY, folder) < 0)
		return NULL;
	if (!install_file(name, heap_library, size))
		zfree(&name);
	return name;
}

char *heap_library__install(void)
{
	const char *home = geteuid() ? buildid_dir : "/var/cache";

	if (!(heap_library_end - heap_library))
		return NULL;
	mkdir(home, 0755);
	return install_under(home) ?: install_under("/tmp") ?: install_under("/dev/shm");
}
