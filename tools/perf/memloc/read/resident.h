/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RESIDENT_H
#define __PERF_MEMLOC_RESIDENT_H

#include <linux/types.h>

struct fact;
struct filter;
struct locator;
struct machine;

/**
 * struct resident_set - The largest that the recorder has read of any process.
 * @pid: That process.
 * @bytes: Its size.
 * @others: The largest of any other process.
 */
struct resident_set {
	u32	pid;
	u64	bytes, others;
};

/* Applies a FACT_RESIDENT to @set, and to the objects that it is about. Returns 0 or -ENOMEM. */
int resident_set__apply(struct resident_set *set, const struct fact *fact,
			struct locator *locator, struct machine *machine);
/* That of the one process which has nearly all the memory, or 0 if there is none. */
u64 resident_set__bytes(const struct resident_set *set, const struct filter *filter);

#endif /* __PERF_MEMLOC_RESIDENT_H */
