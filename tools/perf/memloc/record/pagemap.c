// SPDX-License-Identifier: GPL-2.0
/* Physical addresses and page sizes for a batch of samples, from pagemap. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <linux/bitops.h>
#include <linux/fs.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "util/time-utils.h"
#include "memloc/record/changes.h"
#include "memloc/record/pagemap.h"

/* See Documentation/admin-guide/mm/pagemap.rst. */
#define PAGEMAP_PRESENT	BIT_ULL(63)
#define PAGEMAP_FILE	BIT_ULL(61)
#define PAGEMAP_EXCLUSIVE BIT_ULL(56)
#define PAGEMAP_PFN	(BIT_ULL(55) - 1)

/* A read costs as much as about this many further entries in it. */
#define MAX_GAP		8
#define MAX_ENTRIES	512

/* The smallest page that small ones are collapsed into. */
#define SMALLEST_LARGE	SZ_16K
/* A fault on a file also maps the neighbours that are in memory. */
#define FAULT_AROUND	SZ_64K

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

/* A large page starts at a multiple of its size, both virtually and physically. */
static bool may_be_in_page_of(const struct page_lookup *lookup, u64 size)
{
	return !lookup->phys || !((lookup->phys ^ lookup->addr) & (size - 1));
}

static u64 scan_page_size(const struct page_lookup *lookup, int pagemap)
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
	/* The scan does not say how huge. */
	return lookup->hugetlb && may_be_in_page_of(lookup, SZ_1G) ? 0 : SZ_2M;
}

/* @before is the answered lookup of the next lower address in the process, or NULL. */
static void page_lookup__answer(struct page_lookup *lookup, u64 entry,
				const struct page_lookup *before, int pagemap)
{
	if (!(entry & PAGEMAP_PRESENT)) {
		lookup->why_not = TIMER_PHYS_ABSENT;
		return;
	}
	lookup->entry = entry;
	if (entry & PAGEMAP_PFN)
		lookup->phys = (entry & PAGEMAP_PFN) * SZ_4K + lookup->addr % SZ_4K;

	if (!may_be_in_page_of(lookup, SZ_2M))
		lookup->page_size = SZ_4K;
	else if (before && before->page_size && before->addr / SZ_2M == lookup->addr / SZ_2M)
		lookup->page_size = before->page_size;
	else
		lookup->page_size = scan_page_size(lookup, pagemap);
}

/* Answers the lookups from @first on that are worth one read. Returns the one after them. */
static struct page_lookup *read_neighbours(struct page_lookup *first, struct page_lookup *end,
					   const struct page_lookup *before, int pagemap)
{
	u64 entries[MAX_ENTRIES], low = first->addr / SZ_4K, high = low;
	struct page_lookup *next = first + 1;
	ssize_t size;

	while (next < end && next->addr / SZ_4K - high <= MAX_GAP &&
	       next->addr / SZ_4K - low < MAX_ENTRIES)
		high = next++->addr / SZ_4K;

	size = pread(pagemap, entries, (high - low + 1) * sizeof(u64), low * sizeof(u64));
	for (struct page_lookup *lookup = first; lookup < next; before = lookup++) {
		ssize_t index = lookup->addr / SZ_4K - low;

		if (index < size / (ssize_t)sizeof(u64))
			page_lookup__answer(lookup, entries[index], before, pagemap);
		else
			lookup->why_not = TIMER_PHYS_EXITED;
	}
	return next;
}

static void read_process_pages(struct page_lookup *first, struct page_lookup *end, u64 deadline)
{
	int pagemap = open_pagemap(first->pid, first->pid);
	struct page_lookup *lookup = first;

	if (pagemap < 0)
		pagemap = open_pagemap(first->pid, first->tid);
	if (pagemap < 0) {
		for (; lookup < end; lookup++)
			lookup->why_not = pagemap == -ENOENT || pagemap == -ESRCH ?
					  TIMER_PHYS_EXITED : TIMER_PHYS_DENIED;
		return;
	}

	while (lookup < end) {
		struct page_lookup *next = read_neighbours(lookup, end,
							   lookup > first ? lookup - 1 : NULL,
							   pagemap);
		bool late = rdclock() > deadline;

		for (; lookup < next; lookup++) {
			if (late && !lookup->why_not)
				lookup->why_not = TIMER_PHYS_LATE;
		}
	}
	close(pagemap);
}

void page_lookups__read(struct page_lookup *lookups, size_t nr, u64 deadline)
{
	size_t end;

	if (nr)
		qsort(lookups, nr, sizeof(*lookups), page_lookup__cmp);

	for (size_t first = 0; first < nr; first = end) {
		for (end = first; end < nr && lookups[end].pid == lookups[first].pid;)
			end++;
		read_process_pages(lookups + first, lookups + end, deadline);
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

static void withdraw(struct page_lookup *lookup, u64 changed)
{
	if (lookup->time <= changed && lookup->why_not != TIMER_PHYS_EXITED)
		lookup->why_not = TIMER_PHYS_CHANGED;
}

/* Besides its own page, a fault fills the rest of a large one, or the neighbours in a file. */
static bool may_be_filled_by(const struct page_lookup *lookup, u64 fault)
{
	u64 size = 1ULL << fls64((lookup->addr ^ fault) | (SZ_4K - 1));

	return size == SZ_4K || (size <= FAULT_AROUND && (lookup->entry & PAGEMAP_FILE)) ||
	       (lookup->entry && may_be_in_page_of(lookup, size));
}

static void withdraw_range(struct page_lookup *lookups, size_t nr, u32 pid,
			   const struct change *change)
{
	u64 reach = change->kind == CHANGE_FAULT ? SZ_2M : SZ_4K;
	u64 start = round_down(change->start, reach), last = (change->end - 1) | (reach - 1);

	for (size_t i = first_from(lookups, nr, pid, start);
	     i < nr && lookups[i].pid == pid && lookups[i].addr <= last; i++) {
		if (change->kind == CHANGE_UNSEEN_FAULTS)
			lookups[i].why_not = lookups[i].why_not ?: TIMER_PHYS_FAULTING;
		else if (change->kind == CHANGE_SEEN ||
			 may_be_filled_by(&lookups[i], change->start))
			withdraw(&lookups[i], change->time);
	}
}

void page_lookups__withdraw(struct page_lookup *lookups, size_t nr, const struct changes *changes)
{
	for (size_t c = 0; c < changes->nr; c++) {
		const struct change *change = &changes->list[c];

		if (change->pid != CHANGE_ANY_PID) {
			withdraw_range(lookups, nr, change->pid, change);
			continue;
		}
		for (size_t i = 0; i < nr; i = first_from(lookups, nr, lookups[i].pid + 1, 0))
			withdraw_range(lookups, nr, lookups[i].pid, change);
	}

	/* The kernel does not say where these happened, but only some pages can be the outcome. */
	for (struct page_lookup *lookup = lookups; lookup < lookups + nr; lookup++) {
		if (!lookup->entry)
			continue;
		if (may_be_in_page_of(lookup, SMALLEST_LARGE))
			withdraw(lookup, changes->collapsed);
		if (!(lookup->entry & (PAGEMAP_FILE | PAGEMAP_EXCLUSIVE)))
			withdraw(lookup, changes->merged);
	}
}
