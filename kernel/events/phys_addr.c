// SPDX-License-Identifier: GPL-2.0
/*
 * Which addresses of a sample may be looked up, and how. See phys_addr.h.
 *
 * Fast GUP is no good here. It takes a reference, and where a TLB flush sends
 * no interrupt, nothing holds back another CPU that unmaps the page meanwhile.
 * Dropping that reference then frees the page, which takes locks, in an NMI.
 *
 * A sample needs only the frame's number, which a page-table walk gives with no
 * reference. So it also gets the pages whose contents or count GUP must not
 * touch: those under PROT_NONE, NUMA hinting or a protection key, the zero page
 * and PFN mappings. Only memfd_secret() stays hidden: knowing which its frames
 * are is the first step in reading them.
 */

#include <linux/io.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/secretmem.h>

#include <asm/tlb.h>

#include "phys_addr.h"

/*
 * In the middle of a context switch, exec or exit, current->mm is not the
 * loaded one. The address may not belong to it, and a flush before its tables
 * are freed would pass this CPU by.
 */
static struct perf_page walk_user(unsigned long addr)
{
	return nmi_uaccess_okay() ? perf_arch_walk_user(addr) : PERF_NO_PAGE;
}

/*
 * A secret frame leaves the direct map before it is mapped for the user, and is
 * cleared when it returns. Unlike folio->mapping, that shows without a reference.
 */
static bool is_secret(struct perf_page page)
{
	/* Look after the walk has seen the page. Pairs with the lock in the page's fault. */
	smp_rmb();
	if (!page.may_be_secret || !secretmem_active())
		return false;

	/* High memory has no direct map to tell by. */
	if (IS_ENABLED(CONFIG_HIGHMEM) && PHYS_PFN(page.phys) >= max_low_pfn)
		return true;

	return !perf_arch_kernel_page_size((unsigned long)phys_to_virt(page.phys));
}

/* For PERF_SAMPLE_CODE_PAGE_SIZE, and PERF_SAMPLE_DATA_PAGE_SIZE on its own. */
u64 perf_get_page_size(unsigned long addr)
{
	if (addr >= TASK_SIZE_MAX)
		return perf_arch_kernel_page_size(addr);

	return addr ? walk_user(addr).size : 0;
}

/* What perf_virt_to_phys() and perf_get_page_size() would give at the same instant. */
struct perf_page perf_find_page(u64 virt)
{
	unsigned long addr = virt;
	struct perf_page page;

	if (!addr || addr != virt)
		return PERF_NO_PAGE;

	if (addr >= TASK_SIZE_MAX) {
		page = perf_arch_walk_kernel(addr);
		/* A direct-map address names its frame even while it is unmapped. */
		if (!page.size && perf_arch_addr_is_linear(addr))
			page.phys = virt_to_phys((void *)addr);
		return page;
	}

	page = walk_user(addr);
	if (is_secret(page))
		page.phys = 0;
	return page;
}
