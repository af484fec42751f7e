// SPDX-License-Identifier: GPL-2.0
/*
 * A lockless page-table walk for a sample's frame and page size, safe in NMI.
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
 *   table that it replaces, and memory hot-remove frees those of the direct map
 *   and the vmemmap. Newer kernels also free one when set_memory_rox() restores
 *   a large page. Each unlinks the table and then interrupts every CPU: by its
 *   TLB flush, or where that is a broadcast, by tlb_remove_table_sync_one().
 *
 * - Migration and swap-out replace the entry with a swap entry before they let
 *   go of the frame. A THP split leaves the frames where they are.
 */

#include <linux/highmem.h>
#include <linux/irqflags.h>
#include <linux/kasan.h>
#include <linux/mm.h>
#include <linux/pgtable.h>

#include <asm/perf_phys_addr.h>

/* Without the second, tlb_remove_table_sync_one() does nothing and no table waits for RCU. */
static_assert(!IS_ENABLED(CONFIG_BROADCAST_TLB_FLUSH) ||
	      IS_ENABLED(CONFIG_MMU_GATHER_RCU_TABLE_FREE));

/*
 * A user leaf keeps its frame without _PAGE_PRESENT when it is PROT_NONE or
 * NUMA-hinted, and a huge one also while it is being split. Swap entries never
 * have _PAGE_PROTNONE, nor huge ones _PAGE_PSE. In a kernel entry those bits
 * promise nothing: _PAGE_PROTNONE is _PAGE_GLOBAL there.
 */
#define USER_PTE_RESIDENT	(_PAGE_PRESENT | _PAGE_PROTNONE)
#define USER_HUGE_RESIDENT	(_PAGE_PRESENT | _PAGE_PSE)

/*
 * @pfn must come from pte_pfn() or its kin, which undo the L1TF inversion of
 * entries that are not present and drop the encryption and PAT bits.
 */
static struct perf_page leaf(unsigned long pfn, unsigned long size, unsigned long addr)
{
	return (struct perf_page) { .phys = PFN_PHYS(pfn) + (addr & (size - 1)), .size = size };
}

static __always_inline pte_t read_pte(pmd_t pmd, unsigned long addr, bool user)
{
	pte_t *ptep, pte;

	/* pte_offset_map() would report a read-only kernel PMD, as in espfix, as bad. */
	if (!user || !IS_ENABLED(CONFIG_HIGHPTE))
		return ptep_get_lockless(pte_offset_kernel(&pmd, addr));

	ptep = pte_offset_map(&pmd, addr);
	if (!ptep)
		return native_make_pte(0);
	__acquire(RCU);	/* pte_offset_map() did, but does not tell sparse */
	pte = ptep_get_lockless(ptep);
	pte_unmap(ptep);
	return pte;
}

static __always_inline struct perf_page walk_pmd(pmd_t *pmdp, unsigned long addr, bool user)
{
	pmd_t pmd = pmdp_get_lockless(pmdp);
	struct perf_page page;
	pte_t pte;

	if (!(pmd_flags(pmd) & (user ? USER_HUGE_RESIDENT : _PAGE_PRESENT)))
		return PERF_NO_PAGE;
	if (pmd_leaf(pmd))
		return leaf(pmd_pfn(pmd), PMD_SIZE, addr);

	/* Unlike pte_flags(), pte_val() shows a Xen PV guest's foreign frames as absent. */
	pte = read_pte(pmd, addr, user);
	if (!(pte_val(pte) & (user ? USER_PTE_RESIDENT : _PAGE_PRESENT)))
		return PERF_NO_PAGE;

	/* mremap() or a collapse may have taken the table away from @addr. */
	if (user && !pmd_same(pmd, pmdp_get_lockless(pmdp)))
		return PERF_NO_PAGE;

	page = leaf(pte_pfn(pte), PAGE_SIZE, addr);
	page.may_be_secret = user && !pte_special(pte);
	return page;
}

static __always_inline struct perf_page walk(struct mm_struct *mm, unsigned long addr, bool user)
{
	pgd_t *pgdp = pgd_offset(mm, addr), pgd;
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;

	/* Software events are sampled with interrupts on. */
	guard(irqsave)();

	pgd = pgdp_get(pgdp);
	if (!pgd_present(pgd))
		return PERF_NO_PAGE;

	p4dp = p4d_offset_lockless(pgdp, pgd, addr);
	p4d = p4dp_get(p4dp);
	if (!p4d_present(p4d))
		return PERF_NO_PAGE;

	pudp = pud_offset_lockless(p4dp, p4d, addr);
	pud = pudp_get(pudp);

	/* Unlike pmd_present(), pud_present() is false for a PROT_NONE leaf. */
	if (pud_leaf(pud) && (user || pud_present(pud)))
		return leaf(pud_pfn(pud), PUD_SIZE, addr);
	if (!pud_present(pud))
		return PERF_NO_PAGE;

	return walk_pmd(pmd_offset_lockless(pudp, pud, addr), addr, user);
}

/* The caller has checked that current->mm is loaded and @addr is in its range. */
struct perf_page perf_arch_walk_user(unsigned long addr)
{
	return walk(current->mm, addr, true);
}

static __always_inline struct perf_page walk_kernel(unsigned long addr)
{
#ifdef CONFIG_KASAN
	/* KASAN frees the tables of its shadow while they are still linked. */
	if (addr >= KASAN_SHADOW_START && addr < KASAN_SHADOW_END)
		return PERF_NO_PAGE;
#endif
	/* Below lie a hypervisor's range, and non-canonical aliases of mapped addresses. */
	return addr >= PAGE_OFFSET ? walk(&init_mm, addr, false) : PERF_NO_PAGE;
}

struct perf_page perf_arch_walk_kernel(unsigned long addr)
{
	return walk_kernel(addr);
}

/* A copy of the walk from which the compiler drops all work on the frame. */
u64 perf_arch_kernel_page_size(unsigned long addr)
{
	return walk_kernel(addr).size;
}
