/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_PADDING_H
#define __PERF_MEMLOC_PRELOAD_PADDING_H

#include <sys/resource.h>
#include "memloc/heap/preload/freestanding.h"

static inline bool limit__needs_padding(int resource)
{
	return resource == RLIMIT_AS || resource == RLIMIT_DATA;
}

/* As prlimit(), for such a @resource. */
void *limit__pad(int pid, int resource, const u64 asked[2], u64 old[2]);

/*
 * Gives @pid, or this process for 0, the limits on memory that were asked for. It writes
 * no variable, so it may follow vfork().
 */
void limits__unpad(int pid);

#define ULIMIT		"ulimit -Sv                    0; "
#define ULIMITS_SIZE	(4 * sizeof(ULIMIT))

/* Writes the commands with which a shell takes the padding off, and returns their end. */
char *limits__unpad_in_shell(char *text);

#endif /* __PERF_MEMLOC_PRELOAD_PADDING_H */
