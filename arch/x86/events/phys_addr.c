// SPDX-License-Identifier: GPL-2.0
/*
 * A lockless page-table walk for PERF_SAMPLE_PHYS_ADDR, safe in NMI.
 *
 * Each entry is read once and judged by that copy. The frame is never touched,
 * so it needs no reference. The tables are kept alive by disabled interrupts,
 * as in fast GUP:
 *
 * - munmap(), THP collapse and hugetlb unsharing unlink a user table, and free
 *   it after an IPI to each CPU that has the mm loaded, or after an RCU grace
 *   period. Neither completes while this CPU has interrupts off.
 *
 * - exit and exec tear an mm down when no task has it as ->mm any more.
 *
 * - vfree() clears entries and keeps the tables. A huge vmap frees the empty
 *   table that it replaces, but after flush_tlb_kernel_range() has interrupted
 *   every CPU.
 *
 * - Migration and swap-out replace the entry with a swap entry before they let
 *   go of the frame. A THP split leaves the frames where they are.
 *
 * Memory hot-remove is the exception: see kernel_tables_stay().
 */

#include <linux/highmem.h>
#include <linux/irqflags.h>
#include <linux/mm.h>
#include <linux/pgtable.h>
#include <linux/vmalloc.h>

#include <asm/perf_phys_addr.h>

/*
 * A user leaf keeps its frame without _PAGE_PRESENT when it is PROT_NONE or
 * NUMA-hinted, and a huge one also while it is being split. Swap entries never
 * have _PAGE_PROTNONE or _PAGE_PSE. In a kernel entry those bits promise
 * nothing: _PAGE_PROTNONE is _PAGE_GLOBAL there.
 */
#define USER_PTE_RESIDENT	(_PAGE_PRESENT | _PAGE_PROTNONE)
#define USER_HUGE_RESIDENT	(_PAGE_PRESENT | _PAGE_PSE)

/*
 * Memory hot-remove frees tables of the direct map and of the vmemmap without
 * waiting for anybody. The direct map needs no walk, and a section stops being
 * pfn_valid() before its part of the vmemmap goes.
 *
 * The bound also keeps out non-canonical addresses, which would alias mapped
 * ones, and the range that belongs to a hypervisor.
 */
static bool kernel_tables_stay(unsigned long addr)
{
#ifdef CONFIG_SPARSEMEM_VMEMMAP
	unsigned long pfn = (addr - VMEMMAP_START) / sizeof(struct page);

	if (addr >= VMEMMAP_START && pfn_to_section_nr(pfn) <= __highest_present_section_nr)
		return pfn_valid(pfn);
#endif
	return addr >= VMALLOC_START;
}

/* Was the entry just read still in a page table? If not, it must not be followed. */
static bool entry_is_sound(unsigned long addr, bool user)
{
	/* A removal that began before the entry was read must show below. */
	smp_rmb();
	return user || kernel_tables_stay(addr);
}

/*
 * @pfn must come from pte_pfn() or its kin, which undo the L1TF inversion of
 * entries that are not present and drop the encryption and PAT bits.
 */
static u64 leaf_to_phys(unsigned long pfn, unsigned long size, unsigned long addr)
{
	return PFN_PHYS(pfn) + (addr & (size - 1));
}

static pte_t read_pte(pmd_t pmd, unsigned long addr, bool user)
{
	pte_t *ptep, pte;

	/* pte_offset_map() would report a read-only kernel PMD, as in espfix, as bad. */
	if (!user)
		return ptep_get_lockless(pte_offset_kernel(&pmd, addr));

	ptep = pte_offset_map(&pmd, addr);
	if (!ptep)
		return native_make_pte(0);
	__acquire(RCU);	/* pte_offset_map() did, but does not tell sparse */
	pte = ptep_get_lockless(ptep);
	pte_unmap(ptep);
	return pte;
}

static u64 walk_pmd(pmd_t *pmdp, unsigned long addr, bool user)
{
	pmd_t pmd = pmdp_get_lockless(pmdp);
	pte_t pte;

	if (!entry_is_sound(addr, user) ||
	    !(pmd_flags(pmd) & (user ? USER_HUGE_RESIDENT : _PAGE_PRESENT)))
		return 0;
	if (pmd_leaf(pmd))
		return leaf_to_phys(pmd_pfn(pmd), PMD_SIZE, addr);

	/* Unlike pte_flags(), pte_val() shows a Xen PV guest's foreign frames as absent. */
	pte = read_pte(pmd, addr, user);
	if (!entry_is_sound(addr, user) ||
	    !(pte_val(pte) & (user ? USER_PTE_RESIDENT : _PAGE_PRESENT)))
		return 0;

	/* mremap() or a collapse may have taken the table away from @addr. */
	if (!pmd_same(pmd, pmdp_get_lockless(pmdp)))
		return 0;

	return leaf_to_phys(pte_pfn(pte), PAGE_SIZE, addr);
}

static u64 walk_pgd(pgd_t *pgdp, unsigned long addr, bool user)
{
	pgd_t pgd = pgdp_get(pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;

	if (!pgd_present(pgd))
		return 0;

	p4dp = p4d_offset_lockless(pgdp, pgd, addr);
	p4d = p4dp_get(p4dp);
	if (!p4d_present(p4d))
		return 0;

	pudp = pud_offset_lockless(p4dp, p4d, addr);
	pud = pudp_get(pudp);
	if (!entry_is_sound(addr, user))
		return 0;

	/* Unlike pmd_present(), pud_present() is false for a PROT_NONE leaf. */
	if (pud_leaf(pud) && (user || pud_present(pud)))
		return leaf_to_phys(pud_pfn(pud), PUD_SIZE, addr);
	if (!pud_present(pud))
		return 0;

	return walk_pmd(pmd_offset_lockless(pudp, pud, addr), addr, user);
}

/* The caller has checked that current->mm is loaded and @addr is in its range. */
u64 perf_arch_walk_user(unsigned long addr)
{
	/* Software events are sampled with interrupts on. */
	guard(irqsave)();

	return walk_pgd(pgd_offset(current->mm, addr), addr, true);
}

u64 perf_arch_walk_kernel(unsigned long addr)
{
	guard(irqsave)();

	return kernel_tables_stay(addr) ? walk_pgd(pgd_offset_k(addr), addr, false) : 0;
}
