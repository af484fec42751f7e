/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REMOTE_H
#define __PERF_MEMLOC_REMOTE_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct space;

#define MAX_MEM_FILES	64

/**
 * struct mem_file - The /proc/PID/mem of one process. It keeps no mapping alive.
 * @space: The id of the process's space, or 0 if this one is not in use.
 * @round: The round in which it was opened, or failed to be.
 * @fd: Its descriptor, or -1.
 */
struct mem_file {
	u64	space;
	u64	round;
	int	fd;
};

/**
 * struct remote - The process whose sample is being resolved, and the way to its memory.
 * @space: Its mappings at the time of the sample, or NULL if none are known.
 * @tid: The sampled thread.
 * @round: The number of the recorder's current round, counting from 1.
 * @deadline: What is read after this time, by rdclock(), is too new to be believed.
 * @files: The files of the processes that were read lately.
 *
 * It starts as zeros.
 */
struct remote {
	const struct space	*space;
	u32			tid;
	u64			round;
	u64			deadline;
	struct mem_file		files[MAX_MEM_FILES];
};

void remote__exit(struct remote *remote);

/* Reads up to @size bytes of one known mapping, and returns how many there were. */
size_t remote__read(struct remote *remote, u64 addr, void *buf, size_t size);
/* Whether @addr is in a known mapping, or in one that the recorder has yet to learn of. */
bool remote__is_mapped(struct remote *remote, u64 addr);
bool remote__is_late(const struct remote *remote);

#endif /* __PERF_MEMLOC_REMOTE_H */
