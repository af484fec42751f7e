/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BINARY_FACT_H
#define __PERF_MEMLOC_BINARY_FACT_H

#include <stdbool.h>
#include <sys/stat.h>
#include <linux/time64.h>
#include <linux/types.h>

/* Recordings hold these numbers. */
enum binary_state {
	BINARY_HAS_ID		= 1,
	/* It has no build id. The fact's is made up, and only names its copy in the cache. */
	BINARY_LACKS_ID		= 2,
	/* It was deleted or rewritten before the recorder could look. */
	BINARY_GONE		= 3,
};

/**
 * struct binary_fact - Which build an executable file is. The fact's bytes are its build id.
 * @maj: The major number of its device, as mapping records have it.
 * @min: The minor number of that device.
 * @ino: Its inode number.
 * @generation: The inode's generation, or 0.
 * @state: One of enum binary_state.
 * @size: Its size in bytes.
 * @mtime: When it was last written, in nanoseconds since 1970.
 *
 * It holds for the inode's mappings from the fact's time on, until another such fact:
 * cp writes a new build into the old inode.
 */
struct binary_fact {
	u64	maj, min, ino, generation;
	u64	state;
	u64	size, mtime;
};

static inline u64 timespec__ns(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static inline bool stat__same_contents(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && timespec__ns(a->st_mtim) == timespec__ns(b->st_mtim);
}

static inline bool binary_fact__describes(const struct binary_fact *fact, const struct stat *st)
{
	return fact->size == (u64)st->st_size && fact->mtime == timespec__ns(st->st_mtim);
}

#endif /* __PERF_MEMLOC_BINARY_FACT_H */
