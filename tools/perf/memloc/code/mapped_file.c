// SPDX-License-Identifier: GPL-2.0
/*
 * Opens the file behind a mapping. Its path may lead to another build by now, to the host's
 * file in place of a container's, or nowhere. So each way to it is tried, and checked.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include "util/build-id.h"
#include "util/event.h"
#include "memloc/code/mapped_file.h"
#include "memloc/perfdata/inode.h"

static bool is_mapped_by(int fd, const struct perf_record_mmap2 *record)
{
	struct build_id id;

	if (!(record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return inode__is_mapped_by(fd, record);
	return inode__build_id(fd, &id) && id.size == record->build_id_size &&
	       !memcmp(id.data, record->build_id, id.size);
}

static int open_if_mapped(const char *path, const struct perf_record_mmap2 *record)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0 || is_mapped_by(fd, record))
		return fd;
	close(fd);
	return -1;
}

static bool is_on_same_device(const char *path, const char *other)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev;
}

/*
 * Right after a program has ended is when its file system may be unmounted, and that
 * fails if we have a file open just then. It takes root, though, and the recorder
 * keeps the file systems of "/" and "." busy anyway.
 */
static bool may_be_unmounted(const char *path, u32 tid)
{
	char root[32];

	snprintf(root, sizeof(root), "/proc/%u/root", tid);
	return !geteuid() && access(root, F_OK) && !is_on_same_device(path, "/") &&
	       !is_on_same_device(path, ".");
}

int mapped_file__open(const struct perf_record_mmap2 *record, bool spare_mounts)
{
	char path[PATH_MAX + 64];
	int fd;

	/* Memory with no file has no device. Its inode does not tell: SysV segment 0 has 0. */
	if (!(record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) && !record->maj && !record->min)
		return -1;

	/* The path comes first: by now a Btrfs snapshot of the file may be at that address. */
	snprintf(path, sizeof(path), "/proc/%u/root%s", record->tid, record->filename);
	fd = open_if_mapped(path, record);
	if (fd >= 0)
		return fd;

	/* This reaches files with no name too, but only for a privileged user. */
	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRI_lx64 "-%" PRI_lx64,
		 record->tid, record->start, record->start + record->len);
	fd = open_if_mapped(path, record);

	/* The process may have ended. */
	if (fd < 0 && !(spare_mounts && may_be_unmounted(record->filename, record->tid)))
		fd = open_if_mapped(record->filename, record);

	/* Or its program was upgraded while it ran. */
	snprintf(path, sizeof(path), "/proc/%u/exe", record->tid);
	return fd >= 0 ? fd : open_if_mapped(path, record);
}

u64 mapped_file__generation(const struct perf_record_mmap2 *record)
{
	int fd = mapped_file__open(record, /*spare_mounts=*/true);
	u64 generation;

	if (fd < 0)
		return 0;
	generation = inode__generation(fd);
	close(fd);
	return generation;
}
