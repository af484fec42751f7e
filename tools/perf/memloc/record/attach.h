/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ATTACH_H
#define __PERF_MEMLOC_ATTACH_H

#include <stdbool.h>

struct evlist;

/*
 * Points @evlist, which is about to be opened, at the threads that the processes in
 * @pids have now. With @children it adds those of their living descendants.
 * Without, it tells the user if there are any.
 */
int attach__choose_threads(struct evlist *evlist, const char *pids, bool children);

#endif /* __PERF_MEMLOC_ATTACH_H */
