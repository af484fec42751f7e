/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PAGEMAP_H
#define __PERF_MEMLOC_PAGEMAP_H

#include <stdbool.h>
#include <stddef.h>
#include "memloc/perfdata/timer_sample.h"

struct changes;

/* Where one sampled address is, physically. */
struct frame {
	u32		pid, tid;
	u64		addr, time;
	bool		hugetlb;
	size_t		record;		/* for the caller */

	enum timer_phys	why_not;
	u64		phys;		/* 0 if pagemap hides frame numbers from us */
	u64		page_size;	/* 0 if the kernel cannot tell */
};

/* Sorts @frames and looks them up. What is read after @deadline, by rdclock(), is late. */
void frames__look_up(struct frame *frames, size_t nr, u64 deadline);
/* Withdraws those whose page may have changed between the sample and the lookup. */
void frames__withdraw(struct frame *frames, size_t nr, const struct changes *changes);

#endif /* __PERF_MEMLOC_PAGEMAP_H */
