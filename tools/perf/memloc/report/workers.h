/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CREW_H
#define __PERF_MEMLOC_CREW_H

/*
 * A crew is the threads that count for the views while the recording is read. Each
 * grouping gets all accesses in their order, from one thread at a time, so no result
 * depends on how many there are. The thread that reads helps when it is too far ahead.
 * Only that one calls these functions, and after an error only crew__delete().
 */

#include "memloc/views/view.h"

struct crew;
struct limit;

/* @max_cells limits the rows and members of all views. Returns NULL if memory runs out. */
struct crew *crew__new(size_t max_groupings, const struct limit *max_cells);
/* Ends the threads, whether or not they are done. */
void crew__delete(struct crew *crew);

/* Before the first access, hands over a grouping whose view runs on any thread. */
void crew__take(struct crew *crew, struct grouping *grouping);
/* Copies up to ACCESS_BATCH accesses. @cells is how many rows and members there are elsewhere. */
int crew__add(struct crew *crew, const struct access *accesses, size_t nr, u64 cells);
/* Returns once all accesses so far are counted. */
int crew__catch_up(struct crew *crew);

#endif /* __PERF_MEMLOC_CREW_H */
