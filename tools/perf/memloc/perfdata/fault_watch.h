/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FAULT_WATCH_H
#define __PERF_MEMLOC_FAULT_WATCH_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/perf_event.h>
#include <linux/types.h>

/* Tells a thread of its own page faults, without a system call. */
struct fault_watch {
	struct perf_event_mmap_page *ring;
	u64 seen;
};

int fault_watch__open(struct fault_watch *watch);
void fault_watch__close(struct fault_watch *watch);
bool fault_watch__last_was_in(struct fault_watch *watch, const void *start, size_t size);

/* Whether the thread has faulted since the last call, most recently in this range. */
static inline bool fault_watch__hit(struct fault_watch *watch, const void *start, size_t size)
{
	return READ_ONCE(watch->ring->data_head) != watch->seen &&
	       fault_watch__last_was_in(watch, start, size);
}

#endif /* __PERF_MEMLOC_FAULT_WATCH_H */
