// SPDX-License-Identifier: GPL-2.0
/* Physical addresses and page sizes for a batch of samples, from pagemap. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <linux/bits.h>
#include <linux/fs.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "util/time-utils.h"
#include "memloc/record/changes.h"
#include "memloc/record/pagemap.h"

/* See Documentation/admin-guide/mm/pagemap.rst. */
#define PAGEMAP_PRESENT	BIT_ULL(63)
#define PAGEMAP_PFN	(BIT_ULL(55) - 1)

static int page_lookup__cmp(const void *a, const void *b)
{
	const struct page_lookup *x = a, *y = b;

	if (x->pid != y->pid)
		return x->pid < y->pid ? -1 : 1;
	return (x->addr > y->addr) - (x->addr < y->addr);
}

/* The pagemap of a thread that has ended fails to open or is empty, even if others live. */
static int open_pagemap(u32 pid, u32 tid)
{
	char path[64];
	u64 entry;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/pagemap", pid, tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (read(fd, &entry, sizeof(entry)) == sizeof(entry))
		return fd;
	close(fd);
	return -ESRCH;
}

static u64 page_lookup__page_size(const struct page_lookup *lookup, int pagemap)
{
	struct page_region region;
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.start = round_down(lookup->addr, SZ_4K),
		.end = round_down(lookup->addr, SZ_4K) + SZ_4K,
		.vec = (u64)&region,
		.vec_len = 1,
		.category_mask = PAGE_IS_PRESENT,
		.return_mask = PAGE_IS_HUGE,
	};

	if (ioctl(pagemap, PAGEMAP_SCAN, &scan) != 1)
		return 0;
	if (!(region.categories & PAGE_IS_HUGE))
		return SZ_4K;
	/* The scan does not say how huge. A 1G page has both of its addresses aligned alike. */
	if (lookup->hugetlb && (!lookup->phys || !((lookup->phys ^ lookup->addr) & (SZ_1G - 1))))
		return 0;
	return SZ_2M;
}

static enum timer_phys page_lookup__read(struct page_lookup *lookup, int pagemap)
{
	u64 entry;

	if (pagemap < 0)
		return pagemap == -ENOENT || pagemap == -ESRCH ? TIMER_PHYS_EXITED :
								 TIMER_PHYS_DENIED;
	if (pread(pagemap, &entry, sizeof(entry), lookup->addr / SZ_4K * sizeof(entry)) <= 0)
		return TIMER_PHYS_EXITED;
	if (!(entry & PAGEMAP_PRESENT))
		return TIMER_PHYS_ABSENT;

	if (entry & PAGEMAP_PFN)
		lookup->phys = (entry & PAGEMAP_PFN) * SZ_4K + lookup->addr % SZ_4K;
	lookup->page_size = page_lookup__page_size(lookup, pagemap);
	return TIMER_PHYS_OK;
}

void page_lookups__read(struct page_lookup *lookups, size_t nr, u64 deadline)
{
	int pagemap = -1;

	if (nr)
		qsort(lookups, nr, sizeof(*lookups), page_lookup__cmp);

	for (size_t i = 0; i < nr; i++) {
		struct page_lookup *lookup = &lookups[i];

		if (!i || lookup->pid != lookup[-1].pid) {
			pagemap = open_pagemap(lookup->pid, lookup->pid);
			if (pagemap < 0)
				pagemap = open_pagemap(lookup->pid, lookup->tid);
		}

		lookup->why_not = page_lookup__read(lookup, pagemap);
		if (!lookup->why_not && rdclock() > deadline)
			lookup->why_not = TIMER_PHYS_LATE;

		if (pagemap >= 0 && (i + 1 == nr || lookup[1].pid != lookup->pid))
			close(pagemap);
	}
}

static size_t first_from(const struct page_lookup *lookups, size_t nr, u32 pid, u64 addr)
{
	const struct page_lookup key = { .pid = pid, .addr = addr };
	size_t low = 0, high = nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (page_lookup__cmp(&lookups[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void page_lookups__withdraw(struct page_lookup *lookups, size_t nr, const struct changes *changes)
{
	for (size_t c = 0; c < changes->nr; c++) {
		const struct change *change = &changes->list[c];
		size_t from = 0, to = nr;

		if (change->pid != CHANGE_ANY_PID) {
			from = first_from(lookups, nr, change->pid, change->start);
			to = first_from(lookups, nr, change->pid, change->end);
		}
		for (size_t i = from; i < to; i++) {
			if (lookups[i].time <= change->time &&
			    lookups[i].why_not != TIMER_PHYS_EXITED)
				lookups[i].why_not = TIMER_PHYS_CHANGED;
		}
	}
}
