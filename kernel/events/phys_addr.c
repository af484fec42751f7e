// SPDX-License-Identifier: GPL-2.0
/* PERF_SAMPLE_PHYS_ADDR for user addresses. See phys_addr.h. */

#include <linux/io.h>
#include <linux/mm.h>

#include <asm/tlb.h>

#include "phys_addr.h"

u64 perf_user_virt_to_phys(unsigned long addr)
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
