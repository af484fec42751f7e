/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PAGEMAP_H
#define __PERF_MEMLOC_PAGEMAP_H

#include <stdbool.h>
#include <stddef.h>
#include "memloc/perfdata/timer_sample.h"

struct changes;

/**
 * struct page_lookup - The question where one sampled address is physically, and its answer.
 * @pid: The sampled process.
 * @tid: The sampled thread.
 * @addr: The virtual address.
 * @time: When it was sampled.
 * @hugetlb: The mapping may be of hugetlbfs, whose pages have several sizes.
 * @facts_at: The offset of the sample's struct timer_facts in the round's output.
 * @why_not: Why there is no answer, or TIMER_PHYS_OK.
 * @entry: The page's entry in pagemap.
 * @phys: The physical address, or 0 if pagemap hides it from this user.
 * @page_size: The size of the page, or 0 if the kernel cannot tell.
 */
struct page_lookup {
	u32		pid, tid;
	u64		addr, time;
	bool		hugetlb;
	size_t		facts_at;

	enum timer_phys	why_not;
	u64		entry;
	u64		phys;
	u64		page_size;
};

/* Sorts @lookups and answers them. What is read after @deadline, by rdclock(), is late. */
void page_lookups__read(struct page_lookup *lookups, size_t nr, u64 deadline);
/* Withdraws the answers whose page may have changed between the sample and the lookup. */
void page_lookups__withdraw(struct page_lookup *lookups, size_t nr, const struct changes *changes);

#endif /* __PERF_MEMLOC_PAGEMAP_H */
