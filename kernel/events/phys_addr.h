/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PERF_SAMPLE_PHYS_ADDR: the frame behind a sample's data address.
 *
 * This runs in any context up to NMI, so it takes no lock and never waits. The
 * address is arbitrary: a prefetch or a fault can name any 64-bit value.
 */
#ifndef _KERNEL_EVENTS_PHYS_ADDR_H
#define _KERNEL_EVENTS_PHYS_ADDR_H

#include <linux/io.h>

#include <asm/perf_phys_addr.h>

u64 perf_user_virt_to_phys(unsigned long addr);

/**
 * perf_virt_to_phys - translate a data address for a sample
 * @virt: a kernel address, or a user address of the current task
 *
 * Inline, since a call would add a seventh to the cost of a direct-map address.
 *
 * Context: Any, with preemption disabled.
 * Return: where @virt was at one instant during the call, or 0 if no frame was
 * mapped there. Nothing keeps it there afterwards.
 */
static inline u64 perf_virt_to_phys(u64 virt)
{
	unsigned long addr = virt;

	if (!addr || addr != virt)
		return 0;

	if (addr < TASK_SIZE_MAX)
		return perf_user_virt_to_phys(addr);

	if (perf_arch_addr_is_linear(addr))
		return virt_to_phys((void *)addr);

	return perf_arch_walk_kernel(addr);
}

#endif /* _KERNEL_EVENTS_PHYS_ADDR_H */
