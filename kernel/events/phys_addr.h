/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frame and the page size behind a sample's address.
 *
 * This runs in any context up to NMI, with preemption disabled. The address is
 * arbitrary: a prefetch or a fault can name any 64-bit value. A result is true
 * of one instant during the call, and nothing keeps it true afterwards.
 */
#ifndef _KERNEL_EVENTS_PHYS_ADDR_H
#define _KERNEL_EVENTS_PHYS_ADDR_H

#include <linux/perf_event.h>

#ifdef CONFIG_PERF_PHYS_ADDR

#include <linux/io.h>

#include <asm/perf_phys_addr.h>

u64 perf_get_page_size(unsigned long addr);
struct perf_page perf_find_page(u64 virt);

/**
 * perf_virt_to_phys - translate a data address for a sample
 * @virt: a kernel address, or a user address of the current task
 *
 * Inline, since a call would add a seventh to the cost of a direct-map address.
 *
 * Return: the physical address, or 0 if no frame is mapped or it is secret.
 */
static inline u64 perf_virt_to_phys(u64 virt)
{
	unsigned long addr = virt;

	if (addr == virt && addr >= TASK_SIZE_MAX && perf_arch_addr_is_linear(addr))
		return virt_to_phys((void *)addr);

	return perf_find_page(virt).phys;
}

/**
 * perf_sample_save_page - give a sample its frame and page size from one walk
 * @data: the sample
 * @missing: the PERF_SAMPLE_* fields that it still lacks
 *
 * Between two lookups, a migration or a THP collapse could replace the page.
 *
 * Return: the fields that were filled in. There are none unless both were missing.
 */
static inline u64 perf_sample_save_page(struct perf_sample_data *data, u64 missing)
{
	const u64 both = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
	struct perf_page page;

	if ((missing & both) != both)
		return 0;

	page = perf_find_page(data->addr);
	data->phys_addr = page.phys;
	data->data_page_size = page.size;
	data->sample_flags |= both;
	return both;
}

#else

static inline u64 perf_sample_save_page(struct perf_sample_data *data, u64 missing)
{
	return 0;
}

#endif /* CONFIG_PERF_PHYS_ADDR */

#endif /* _KERNEL_EVENTS_PHYS_ADDR_H */
