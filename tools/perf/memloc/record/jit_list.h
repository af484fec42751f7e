/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_JIT_LIST_H
#define __PERF_MEMLOC_JIT_LIST_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/types.h>

struct strbuf;

/**
 * struct jit_list - A process's /tmp/perf-PID.map, which is read as it grows.
 * @fd: The file, or -1 while there is none.
 * @offset: Where its next line starts.
 * @total: How many bytes have been read.
 * @next_try: The time at which to look for the file again.
 */
struct jit_list {
	int	fd;
	off_t	offset, total;
	u64	next_try;
};

#define JIT_LIST_INIT	((struct jit_list){ .fd = -1 })

/* Appends a fact of @time to @out for each new line. Returns 0 or -ENOMEM. */
int jit_list__save(struct jit_list *list, u32 pid, u64 time, struct strbuf *out);
/* Whether the first of the processes in @pids, which may be NULL, lists Python's functions. */
bool jit_list__is_pythons(const char *pids);
/* The next jit_list__save() starts anew. */
void jit_list__close(struct jit_list *list);

#endif /* __PERF_MEMLOC_JIT_LIST_H */
