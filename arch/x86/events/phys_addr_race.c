// SPDX-License-Identifier: GPL-2.0
/*
 * The observer of the KUnit races. While a test's thread tears a mapping down,
 * a thread on another CPU sends NMIs to both CPUs, which translate addresses in
 * the mapping. Each must give 0 or the right frame.
 */

#include <linux/io.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/moduleparam.h>
#include <linux/sched/clock.h>
#include <linux/sched/mm.h>

#include <asm/tlbflush.h>

#include "phys_addr_race.h"

#define PER_NMI		64
/*
 * A thread that is held up after the unmapping would pile up misses, which
 * prove little. They are still checked, but only so many count.
 */
#define MISSES_PER_ROUND	PER_NMI
/* The share of the wanted translations that must give a frame. */
#define RESOLVED_ONE_IN	3
/* After so many rounds, each must have resolved one on average. */
#define PATIENCE	100
/* A right teardown waits for the NMI, so this is how long a wrong one is given. */
#define HOLD_NS		(50 * NSEC_PER_MSEC)

static bool broadcast;
module_param(broadcast, bool, 0444);
MODULE_PARM_DESC(broadcast, "A TLB flush may pass a CPU by, though this machine does not say so");

/* A broadcast sends no interrupt, and a paravirtual flush skips a preempted CPU. */
static bool flush_may_not_wait(void)
{
#ifdef CONFIG_BROADCAST_TLB_FLUSH
	if (cpu_feature_enabled(X86_FEATURE_INVLPGB))
		return true;
#endif
#ifdef CONFIG_PARAVIRT
	if (pv_ops.mmu.flush_tlb_multi != native_flush_tlb_multi)
		return true;
#endif
	return broadcast;
}

static bool frame_is_right(struct race *race, unsigned long addr, u64 phys)
{
	unsigned long tag;

	if (addr >= TASK_SIZE_MAX)
		return phys == race->frames[(addr - race->base) >> PAGE_SHIFT];

	/* The frame cannot be freed before this CPU has taken the TLB flush. */
	if (pfn_valid(PHYS_PFN(phys)) && !get_kernel_nofault(tag, (unsigned long *)__va(phys)) &&
	    tag == addr)
		return true;

	/*
	 * But migrating a PROT_NONE page needs no flush, and not every flush
	 * waits. The page must then be gone from the frame.
	 */
	return (race->frames_may_be_reused || flush_may_not_wait()) &&
	       phys_test_sample(addr) != phys;
}

/* Every other translation asks for the page size too. */
static void translate_one(struct race *race)
{
	unsigned long addr = race->base + race->cursor++ / 2 * 37 % race->nr_pages * PAGE_SIZE;
	u64 phys, size;

	if (race->cursor & 1) {
		phys = phys_test_sample(addr);
	} else {
		phys = phys_test_sample_with_size(addr, &size);
		race->wrong += size ? !phys || (phys ^ addr) & (size - 1) : !!phys;
	}

	if (phys)
		race->wrong += !frame_is_right(race, addr, phys);

	/* Before the window has been seen, the teardown waits, so nothing races yet. */
	if (READ_ONCE(race->window) != race->seen)
		return;

	if (phys) {
		race->resolved++;
	} else if (race->misses_left) {
		race->misses_left--;
		race->misses++;
	}
}

/* The PTE or PMD table in which a walk for the kernel address @addr would end. */
static struct page *last_table(unsigned long addr)
{
	p4d_t p4d = p4dp_get(p4d_offset(pgd_offset_k(addr), addr));
	pud_t pud;
	pmd_t pmd;

	if (!p4d_present(p4d))
		return NULL;

	pud = pudp_get(pud_offset(&p4d, addr));
	if (!pud_present(pud) || pud_leaf(pud))
		return NULL;

	pmd = pmdp_get(pmd_offset(&pud, addr));
	return pmd_present(pmd) && !pmd_leaf(pmd) ? pmd_page(pmd) : pud_page(pud);
}

/* Lets the teardown go on, and stays in the NMI for long enough that it could free @table. */
static void hold_table(struct race *race, struct page *table)
{
	u64 start = local_clock();

	WRITE_ONCE(race->hold, false);
	while (table && page_count(table) && local_clock() - start < HOLD_NS)
		cpu_relax();
}

/*
 * One walk is over too soon to be caught in a freed table often. But a table
 * that could be reached when the NMI began must outlast the whole NMI.
 */
static void translate_some(void *arg)
{
	struct race *race = arg;
	struct page *table = race->base >= TASK_SIZE_MAX ? last_table(race->base) : NULL;

	if (READ_ONCE(race->hold) && smp_processor_id() == race->observer_cpu)
		hold_table(race, table);

	for (int i = 0; i < PER_NMI; i++)
		translate_one(race);

	race->tables_freed += table && !page_count(table);
}

static int observe(void *arg)
{
	struct race *race = arg;

	kthread_use_mm(race->mm);
	while (!kthread_should_stop()) {
		/* Pairs with the release in toggle_window(). */
		unsigned int window = smp_load_acquire(&race->window);

		if (window & 1)
			phys_test_in_nmi(race->observer_cpu, translate_some, race);
		if (window & 1 && window == race->seen)
			phys_test_in_nmi(race->cpu, translate_some, race);
		/* Pairs with the acquire in toggle_window(). */
		smp_store_release(&race->seen, window);
		cond_resched();
	}
	kthread_unuse_mm(race->mm);
	return 0;
}

/* Starts or stops the NMIs, and waits until the observer has noticed. */
static void toggle_window(struct race *race)
{
	/* Publish the mapping to observe(). */
	smp_store_release(&race->window, race->window + 1);
	/* Yield: stop_machine() may hold the observer up, and needs this CPU too. */
	while (smp_load_acquire(&race->seen) != race->window && !kthread_should_stop())
		cond_resched();
}

/* On return, one NMI has seen the mapping whole. */
void race_open_window(struct race *race)
{
	race->misses_left = MISSES_PER_ROUND;
	toggle_window(race);
}

void race_close_window(struct race *race)
{
	toggle_window(race);
}

/* A busy host seldom runs both CPUs at once, so the first rounds do not rely on chance. */
void race_hold_table(struct race *race)
{
	WRITE_ONCE(race->hold, race->round < 8);
	while (READ_ONCE(race->hold) && !kthread_should_stop())
		cond_resched();
}

void race_aim_at_memory(struct race *race, u64 start)
{
	void *base = race->round & 1 ? pfn_to_page(PHYS_PFN(start)) : phys_to_virt(start);

	race->base = (unsigned long)base;
	race->nr_pages = race->round & 1 ? PFN_DOWN(RACE_PAGES * sizeof(struct page)) : RACE_PAGES;
	for (int i = 0; i < race->nr_pages; i++)
		race->frames[i] = slow_virt_to_phys(base + i * PAGE_SIZE);
}

KUNIT_DEFINE_ACTION_WRAPPER(kthread_stop_action, kthread_stop, struct task_struct *);
KUNIT_DEFINE_ACTION_WRAPPER(mmput_action, mmput, struct mm_struct *);

struct race *race_begin(struct kunit *test)
{
	struct race *race = kunit_kzalloc(test, sizeof(*race), GFP_KERNEL);
	struct task_struct *observer;

	if (num_online_cpus() < 2)
		kunit_skip(test, "needs two CPUs");
	KUNIT_ASSERT_NOT_NULL(test, race);

	/* This gives the thread an mm, which must outlive it for the observer. */
	KUNIT_ASSERT_TRUE(test, kunit_vm_mmap(test, NULL, 0, PAGE_SIZE, PROT_NONE,
					      MAP_PRIVATE | MAP_ANONYMOUS, 0));
	race->mm = current->mm;
	mmget(race->mm);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, mmput_action, race->mm), 0);

	race->test = test;
	race->nr_pages = RACE_PAGES;
	race->cpu = cpumask_first(cpu_online_mask);
	race->observer_cpu = cpumask_next(race->cpu, cpu_online_mask);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(race->cpu)), 0);

	observer = kthread_run_on_cpu(observe, race, race->observer_cpu, "perf_phys_race/%u");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, observer);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, kthread_stop_action, observer), 0);

	return race;
}

/*
 * How many translations come before a mapping goes depends on the machine, and
 * on a virtual one on its host. So the rounds are not fixed, but what they prove.
 */
bool race_needs_more(const struct race *race, unsigned int wanted)
{
	bool is_hopeless = race->round > PATIENCE + race->resolved;

	return !is_hopeless && (race->resolved + race->misses < wanted ||
				race->resolved < wanted / RESOLVED_ONE_IN);
}

void race_end(struct race *race, const char *name, unsigned int wanted)
{
	unsigned int count = race->resolved + race->misses;
	struct kunit *test = race->test;

	kunit_info(test, "%s: %u rounds, %u translations, %u resolved, %u wrong, %u tables freed\n",
		   name, race->round, count, race->resolved, race->wrong, race->tables_freed);
	KUNIT_EXPECT_EQ(test, race->wrong, 0);
	KUNIT_EXPECT_EQ(test, race->tables_freed, 0);
	KUNIT_EXPECT_GE(test, count, wanted);
	KUNIT_EXPECT_GE(test, race->resolved, wanted / RESOLVED_ONE_IN);
}
