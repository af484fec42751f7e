// SPDX-License-Identifier: GPL-2.0
/*
 * PERF_SAMPLE_PHYS_ADDR: the frame behind a sample's data address.
 *
 * This runs in any context up to NMI, so it takes no lock and never waits. The
 * address is arbitrary: a prefetch or a fault can name any 64-bit value.
 */

#include <linux/io.h>
#include <linux/mm.h>
#include <linux/perf_memloc.h>

#include <asm/perf_phys_addr.h>
#include <asm/tlb.h>

static u64 user_virt_to_phys(unsigned long addr)
{
	struct page *page;
	u64 phys;

	/*
	 * Whoever frees a page table first interrupts the CPUs that have the
	 * mm loaded, and nothing else protects either lookup below. In the
	 * middle of a context switch, exec or exit, current->mm is not the
	 * loaded one, and the address may not even belong to it.
	 */
	if (!nmi_uaccess_okay())
		return 0;

	/* GUP refuses PROT_NONE, NUMA-hinted, PFN-mapped and zero pages. */
	if (!get_user_page_fast_only(addr, 0, &page))
		return perf_arch_walk_user(addr);

	phys = page_to_phys(page) + offset_in_page(addr);
	put_page(page);
	return phys;
}

/**
 * perf_virt_to_phys - translate a data address for a sample
 * @virt: a kernel address, or a user address of the current task
 *
 * Context: Any, with preemption disabled.
 * Return: where @virt was at one instant during the call, or 0 if no frame was
 * mapped there. Nothing keeps it there afterwards.
 */
u64 perf_virt_to_phys(u64 virt)
{
	unsigned long addr = virt;

	if (!addr || addr != virt)
		return 0;

	if (addr < TASK_SIZE_MAX)
		return user_virt_to_phys(addr);

	if (perf_arch_addr_is_linear(addr))
		return virt_to_phys((void *)addr);

	return perf_arch_walk_kernel(addr);
}
