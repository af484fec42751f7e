/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_WORKERS_H
#define __PERF_MEMLOC_WORKERS_H

/*
 * The workers are threads that count for the views while the recording is read. Each
 * grouping gets all accesses in their order, from one thread at a time, so no result
 * depends on how many there are. The thread that reads helps when it is too far ahead.
 * Only that one calls these functions, and after an error only workers__delete().
 */

#include "memloc/views/view.h"

struct workers;
struct limit;

/* @max_cells limits the rows and members of all views. Returns NULL if memory runs out. */
struct workers *workers__new(size_t max_groupings, const struct limit *max_cells);
/* Ends the threads, whether or not they are done. */
void workers__delete(struct workers *workers);

/* Before the first access, hands over a grouping whose view runs on any thread. */
void workers__take(struct workers *workers, struct grouping *grouping);
/* Copies up to ACCESS_BATCH accesses. @cells is how many rows and members there are elsewhere. */
int workers__add(struct workers *workers, const struct access *accesses, size_t nr, u64 cells);
/* Returns once all accesses so far are counted. */
int workers__catch_up(struct workers *workers);

#endif /* __PERF_MEMLOC_WORKERS_H */
