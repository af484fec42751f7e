// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a profiled process's memory without disturbing it. That rules out
 * process_vm_readv(), which pins each page: it would copy a page that is shared
 * since a fork, and wait for the handler of a userfaultfd.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/time-utils.h"
#include "memloc/model/space.h"
#include "memloc/sampler/remote.h"

static void mem_file__close(const struct mem_file *file)
{
	if (file->space && file->fd >= 0)
		close(file->fd);
}

void remote__exit(struct remote *remote)
{
	for (int i = 0; i < MAX_MEM_FILES; i++)
		mem_file__close(&remote->files[i]);
}

static size_t remote__pread(struct remote *remote, u64 addr, void *buf, size_t size)
{
	struct mem_file *file = &remote->files[remote->space->id % MAX_MEM_FILES];
	char path[32];

	/* The thread may have ended, so the next round tries again with another. */
	if (file->space != remote->space->id || (file->fd < 0 && file->round != remote->round)) {
		mem_file__close(file);
		snprintf(path, sizeof(path), "/proc/%u/mem", remote->tid);
		*file = (struct mem_file){
			.space = remote->space->id,
			.round = remote->round,
			.fd = open(path, O_RDONLY | O_CLOEXEC),
		};
	}
	return file->fd < 0 ? 0 : max_t(ssize_t, pread(file->fd, buf, size, addr), 0);
}

/* Reading a device's registers can have effects. */
static bool may_be_device(const struct backing *backing)
{
	const char *name = backing->name;

	if (strstarts(name, "/dev/"))
		return !strstarts(name, "/dev/shm/") && !strstarts(name, "/dev/zero") &&
		       !(backing->flags & MAP_HUGETLB);
	return strstarts(name, "/sys/") || strstarts(name, "/proc/") ||
	       strstarts(name, "anon_inode:");
}

size_t remote__read(struct remote *remote, u64 addr, void *buf, size_t size)
{
	const struct mapping *mapping = space__find(remote->space, addr);

	if (!mapping || may_be_device(mapping->backing))
		return 0;
	return remote__pread(remote, addr, buf, min_t(u64, size, mapping->end - addr));
}

bool remote__is_mapped(struct remote *remote, u64 addr)
{
	u8 byte;

	/* A stock kernel does not tell an ordinary user where mremap() has moved a block. */
	return space__find(remote->space, addr) || remote__pread(remote, addr, &byte, 1);
}

bool remote__is_late(const struct remote *remote)
{
	return rdclock() > remote->deadline;
}
