/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BINARY_COPY_H
#define __PERF_MEMLOC_BINARY_COPY_H

#include <stdbool.h>

struct stat;

/*
 * Copies the open file @fd to @path, whole or not at all. It fails if the file is
 * no longer as @st says, unless that is NULL. Returns 0, or -1 with errno set.
 */
int binary__copy(int fd, const struct stat *st, const char *path);

/* Whether the file at @path has a build id, and that is not the hex string @id. */
bool binary__has_other_id(const char *path, const char *id);

#endif /* __PERF_MEMLOC_BINARY_COPY_H */
