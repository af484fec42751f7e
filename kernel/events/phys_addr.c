// SPDX-License-Identifier: GPL-2.0
/*
 * Which addresses of a sample may be looked up, and how. See phys_addr.h.
 *
 * Fast GUP gives the frame of an ordinary user page, and a page-table walk
 * gives the rest. GUP hands out a reference and the right to use the contents,
 * while a sample needs only the frame's number. So the walk overrules all but
 * the last of its refusals:
 *
 * - PROT_NONE, NUMA hinting and protection keys deny access to the contents.
 *   The frame is there all the same, and pagemap shows it.
 *
 * - The zero page and PFN mappings have no reference count to raise. Device
 *   memory that is peer-to-peer or being removed, and a folio whose count is
 *   frozen or too high, must not have it raised. The walk takes no reference.
 *
 * - The entry changed while GUP looked. The walk reads it afresh.
 *
 * - A folio has no ->mapping, as a driver's pages have none. GUP refuses it
 *   only because it cannot tell whether it is secret.
 *
 * - memfd_secret() hides its frames from the rest of the kernel. Knowing which
 *   they are is the first step in reading them, so they stay hidden.
 */

#include <linux/io.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/secretmem.h>

#include <asm/tlb.h>

#include "phys_addr.h"

/*
 * Whoever frees a user page table first interrupts the CPUs that have the mm
 * loaded, and nothing else protects GUP or the walk. In the middle of a context
 * switch, exec or exit, current->mm is not the loaded one, and the address may
 * not even belong to it.
 */
static bool user_tables_stay(void)
{
	return nmi_uaccess_okay();
}

static __always_inline u64 phys_from_gup(unsigned long addr)
{
	struct page *page;
	u64 phys;

	if (!get_user_page_fast_only(addr, 0, &page))
		return 0;

	/*
	 * If the page was unmapped meanwhile, this drops the last reference
	 * and frees it, which takes locks. With interrupts off, the TLB flush
	 * holds the unmapping back, unless a hypervisor lets it skip this CPU.
	 */
	phys = page_to_phys(page) + offset_in_page(addr);
	put_page(page);
	return phys;
}

/*
 * A secret frame is taken out of the direct map before it is mapped for the
 * user. Unlike folio->mapping, that can be seen without a reference.
 */
static bool frame_is_secret(u64 phys)
{
	/* High memory has no direct map to tell by. */
	if (IS_ENABLED(CONFIG_HIGHMEM) && PHYS_PFN(phys) >= max_low_pfn)
		return secretmem_active();

	return !perf_arch_walk_kernel((unsigned long)phys_to_virt(phys)).size;
}

/* Takes the frame out of @page, which the walk found at @addr, if it is secret. */
static struct perf_page hide_secret(unsigned long addr, struct perf_page page)
{
	bool secret;

	if (!IS_ENABLED(CONFIG_SECRETMEM) || !page.may_be_secret)
		return page;

	/* A freed frame returns to the direct map, so ask between two sightings of it. */
	smp_rmb();
	secret = frame_is_secret(page.phys);
	smp_rmb(); /* See above. */
	if (perf_arch_walk_user(addr).phys != page.phys)
		return PERF_NO_PAGE;

	if (secret)
		page.phys = 0;
	return page;
}

u64 perf_user_virt_to_phys(unsigned long addr)
{
	if (!user_tables_stay())
		return 0;

	return phys_from_gup(addr) ?: hide_secret(addr, perf_arch_walk_user(addr)).phys;
}

/* For PERF_SAMPLE_CODE_PAGE_SIZE, and PERF_SAMPLE_DATA_PAGE_SIZE on its own. */
u64 perf_get_page_size(unsigned long addr)
{
	if (addr >= TASK_SIZE_MAX)
		return perf_arch_walk_kernel(addr).size;

	return addr && user_tables_stay() ? perf_arch_walk_user(addr).size : 0;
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

	if (!user_tables_stay())
		return PERF_NO_PAGE;

	/* A frame that GUP hands out is not secret. */
	page = perf_arch_walk_user(addr);
	return page.phys == phys_from_gup(addr) ? page : hide_secret(addr, page);
}
