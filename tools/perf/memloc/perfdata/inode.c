// SPDX-License-Identifier: GPL-2.0
/* What the kernel puts in a mapping record, found from user space. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <linux/kernel.h>
#include <linux/magic.h>
#include "util/build-id.h"
#include "util/event.h"
#include "util/symbol.h"
#include "memloc/perfdata/inode.h"

/*
 * No system call returns the generation on every filesystem, but most file
 * handles hold it. The types are those of Linux's enum fid_type. A layout is
 * believed only if it also finds the inode number in its place.
 */
static const struct handle_layout {
	int		type;
	unsigned int	words;		/* of 32 bits, like the offsets below */
	unsigned int	ino, generation;
	bool		ino_is_u64;
} handle_layouts[] = {
	{ .type = 0x01, .words = 2, .ino = 0, .generation = 1 },	/* ext4, f2fs, XFS */
	{ .type = 0x01, .words = 3, .ino = 1, .generation = 0 },	/* tmpfs, all of shmem */
	{ .type = 0x4d, .words = 5, .ino = 0, .generation = 4, .ino_is_u64 = true }, /* Btrfs */
	{ .type = 0x81, .words = 3, .ino = 0, .generation = 2, .ino_is_u64 = true }, /* XFS */
};

static bool handle_layout__fits(const struct handle_layout *layout,
				const struct file_handle *handle, const u32 *words, u64 ino)
{
	if (handle->handle_type != layout->type ||
	    handle->handle_bytes != layout->words * sizeof(u32))
		return false;
	if (layout->ino_is_u64)
		return !memcmp(&words[layout->ino], &ino, sizeof(ino));
	return words[layout->ino] == (u32)ino;
}

/* Never waits for the server of a network filesystem. */
static int stat_cached(int fd, struct statx *st)
{
	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, st);
}

u64 inode__generation(int fd)
{
	union {
		struct file_handle handle;
		char bytes[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} buffer = { .handle.handle_bytes = MAX_HANDLE_SZ };
	u32 words[MAX_HANDLE_SZ / sizeof(u32)];
	struct statx st;
	int mount_id;

	if (stat_cached(fd, &st) ||
	    name_to_handle_at(fd, "", &buffer.handle, &mount_id, AT_EMPTY_PATH))
		return 0;
	memcpy(words, buffer.bytes + sizeof(buffer.handle), sizeof(words));

	for (size_t i = 0; i < ARRAY_SIZE(handle_layouts); i++) {
		if (handle_layout__fits(&handle_layouts[i], &buffer.handle, words, st.stx_ino))
			return words[handle_layouts[i].generation];
	}
	return 0;
}

/* libelf maps what it is given, which would fault in a page of a shared segment. */
static bool starts_like_elf(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char magic[SELFMAG];
	bool is_elf;

	if (fd < 0)
		return false;
	is_elf = read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
	close(fd);
	return is_elf;
}

bool inode__is_elf(int fd)
{
	struct statx st;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return !stat_cached(fd, &st) && S_ISREG(st.stx_mode) && starts_like_elf(path);
}

bool inode__build_id(int fd, struct build_id *bid)
{
	char path[32];

	memset(bid, 0, sizeof(*bid));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return inode__is_elf(fd) && filename__read_build_id(path, bid) > 0;
}

bool inode__stat_hides_device(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) &&
	       ((u32)fs.f_type == BTRFS_SUPER_MAGIC || fs.f_type == OVERLAYFS_SUPER_MAGIC);
}

bool inode__is_mapped_by(int fd, const struct perf_record_mmap2 *record)
{
	struct statx st;
	u64 generation;

	if (stat_cached(fd, &st) || st.stx_ino != record->ino)
		return false;
	if ((st.stx_dev_major != record->maj || st.stx_dev_minor != record->min) &&
	    !inode__stat_hides_device(fd))
		return false;

	generation = record->ino_generation ? inode__generation(fd) : 0;
	return !generation || generation == record->ino_generation;
}
