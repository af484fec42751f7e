// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit test that races PERF_SAMPLE_PHYS_ADDR with each way to take a mapping
 * down. The test's thread builds a mapping and tears it down, over and over.
 * Meanwhile an observer on another CPU sends NMIs to both CPUs, which translate
 * addresses in the mapping. Each must give 0 or the right frame.
 */

#include <linux/io.h>
#include <linux/kthread.h>
#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <linux/moduleparam.h>
#include <linux/sched/task.h>
#include <linux/vmalloc.h>

#include <asm/tlbflush.h>
#include <asm/unistd.h>

#include "phys_addr_test.h"

static unsigned int translations = 5000;
module_param(translations, uint, 0444);
MODULE_PARM_DESC(translations, "Translations in each race");

#define NR_PAGES	PTRS_PER_PTE
#define PER_NMI		64
/* Alone in its page tables, so that those go with it. */
#define USER_BASE	(64 * PUD_SIZE)

struct race {
	struct kunit *test;
	struct mm_struct *mm;
	int cpu, observer_cpu;
	unsigned int round;

	/* The mapping. A kernel one has its frames listed; user pages are tagged. */
	unsigned long base;
	u64 frames[NR_PAGES];
	bool frames_may_be_reused;

	/* Odd while a teardown is under way. @seen is what the observer last acted on. */
	unsigned int window, seen;

	unsigned int count, resolved, wrong;
};

static bool flush_is_paravirtual(void)
{
#ifdef CONFIG_PARAVIRT
	return pv_ops.mmu.flush_tlb_multi != native_flush_tlb_multi;
#else
	return false;
#endif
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
	 * But migrating a PROT_NONE page needs no flush, and a paravirtual one
	 * skips a preempted CPU. The page must then be gone from the frame.
	 */
	return (race->frames_may_be_reused || flush_is_paravirtual()) &&
	       phys_test_sample(addr) != phys;
}

static void translate_some(void *arg)
{
	struct race *race = arg;

	for (int i = 0; i < PER_NMI; i++) {
		unsigned long addr = race->base + race->count++ * 37 % NR_PAGES * PAGE_SIZE;
		u64 phys = phys_test_sample(addr);

		race->resolved += !!phys;
		race->wrong += phys && !frame_is_right(race, addr, phys);
	}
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

static u64 first_frame(struct race *race)
{
	guard(preempt)();

	return phys_test_sample(race->base);
}

static void race_vfree(struct race *race)
{
	void *area = race->round & 1 ? vmalloc(PMD_SIZE) :
				       vmalloc_huge(num_online_nodes() * PMD_SIZE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(race->test, area);
	race->base = (unsigned long)area;
	for (int i = 0; i < NR_PAGES; i++)
		race->frames[i] = page_to_phys(vmalloc_to_page(area + i * PAGE_SIZE));

	toggle_window(race);
	vfree(area);
	KUNIT_EXPECT_EQ(race->test, first_frame(race), 0);
	toggle_window(race);
}

/* A huge vmap frees the page table that small ones have left at its address. */
static void race_vmap_table_free(struct race *race)
{
	struct page *block = alloc_pages(GFP_KERNEL, get_order(PMD_SIZE));
	struct vm_struct *area = get_vm_area(PMD_SIZE, VM_IOREMAP);
	unsigned long start, end;
	int err;

	KUNIT_ASSERT_TRUE(race->test, block && area);
	start = (unsigned long)area->addr;
	end = start + PMD_SIZE;
	race->base = start;
	for (int i = 0; i < NR_PAGES; i++)
		race->frames[i] = page_to_phys(block + i);
	err = vmap_page_range(start, end - PAGE_SIZE, race->frames[0], PAGE_KERNEL);

	toggle_window(race);
	vunmap_range(start, end);
	err = err ?: vmap_page_range(start, end, race->frames[0], PAGE_KERNEL);
	free_vm_area(area);
	toggle_window(race);

	__free_pages(block, get_order(PMD_SIZE));
	KUNIT_ASSERT_EQ(race->test, err, 0);
}

static long on_mapping(unsigned int nr, unsigned long arg)
{
	return phys_test_syscall(nr, USER_BASE, PMD_SIZE, arg, 0);
}

/* Tags each page with its address. Every other mapping is PROT_NONE, which GUP refuses. */
static void map_user(struct race *race, bool huge)
{
	struct kunit *test = race->test;

	race->base = vm_mmap(NULL, USER_BASE, PMD_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, 0);
	KUNIT_ASSERT_EQ(test, race->base, USER_BASE);
	if (IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE))
		on_mapping(__NR_madvise, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);

	for (unsigned long addr = USER_BASE; addr < USER_BASE + PMD_SIZE; addr += PAGE_SIZE)
		KUNIT_ASSERT_EQ(test, put_user(addr, (unsigned long __user *)addr), 0);

	/* In case the fault got no huge page. */
	if (huge && IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE))
		KUNIT_ASSERT_EQ(test, on_mapping(__NR_madvise, MADV_COLLAPSE), 0);

	if (race->round & 1)
		KUNIT_ASSERT_EQ(test, on_mapping(__NR_mprotect, PROT_NONE), 0);
}

static void race_munmap(struct race *race)
{
	map_user(race, race->round & 2);
	toggle_window(race);
	KUNIT_EXPECT_EQ(race->test, vm_munmap(USER_BASE, PMD_SIZE), 0);
	KUNIT_EXPECT_EQ(race->test, first_frame(race), 0);
	toggle_window(race);
}

static void race_thp_split_and_collapse(struct race *race)
{
	long err, tries = 100;

	if (!IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE))
		kunit_skip(race->test, "needs CONFIG_TRANSPARENT_HUGEPAGE");

	map_user(race, true);
	toggle_window(race);
	/* On a part of a huge page, these split the page if it is idle, and the PMD. */
	phys_test_syscall(__NR_madvise, USER_BASE, PAGE_SIZE, MADV_COLD, 0);
	phys_test_syscall(__NR_mprotect, USER_BASE, PAGE_SIZE, PROT_READ, 0);
	on_mapping(__NR_mprotect, PROT_READ | PROT_WRITE);
	/* A reference from fast GUP makes a collapse give up. */
	do {
		err = on_mapping(__NR_madvise, MADV_COLLAPSE);
	} while (err == -EAGAIN && tries--);
	toggle_window(race);

	/* A virtual CPU can be preempted with that reference held. */
	if (err == -EAGAIN)
		err = on_mapping(__NR_madvise, MADV_COLLAPSE);
	KUNIT_ASSERT_EQ(race->test, err, 0);
}

static void race_migration(struct race *race)
{
	nodemask_t here = nodemask_of_node(numa_mem_id());
	nodemask_t there = nodemask_of_node(next_node_in(numa_mem_id(), node_states[N_MEMORY]));
	int tries = 100;
	u64 before;

	if (!IS_ENABLED(CONFIG_MIGRATION) || nodes_equal(here, there))
		kunit_skip(race->test, "needs CONFIG_MIGRATION and two nodes with memory");

	map_user(race, race->round & 2);
	race->frames_may_be_reused = race->round & 1;
	before = first_frame(race);
	toggle_window(race);
	/* A reference from fast GUP leaves a page behind. */
	while (do_migrate_pages(race->mm, &here, &there, MPOL_MF_MOVE) && tries--)
		cond_resched();
	toggle_window(race);

	/* A virtual CPU can be preempted with that reference held. */
	do_migrate_pages(race->mm, &here, &there, MPOL_MF_MOVE);
	KUNIT_ASSERT_NE(race->test, first_frame(race), before);
}

static int exit_at_once(void *unused)
{
	do_exit(0);
}

/* The child has a copy of the mm, and the NMIs on its CPU see it come and go. */
static void race_exit(struct race *race)
{
	struct kernel_clone_args args = { .fn = exit_at_once, .exit_signal = SIGCHLD };
	int status;
	pid_t pid;

	map_user(race, race->round & 2);
	toggle_window(race);
	pid = kernel_clone(&args);
	if (pid > 0)
		kernel_wait(pid, &status);
	toggle_window(race);
	KUNIT_ASSERT_GT(race->test, pid, 0);
}

static const struct teardown {
	const char *name;
	void (*round)(struct race *race);
} teardowns[] = {
	{ "vfree",			race_vfree },
	{ "vmap_table_free",		race_vmap_table_free },
	{ "munmap",			race_munmap },
	{ "thp_split_and_collapse",	race_thp_split_and_collapse },
	{ "migration",			race_migration },
	{ "exit",			race_exit },
};

KUNIT_ARRAY_PARAM_DESC(teardown, teardowns, name);
KUNIT_DEFINE_ACTION_WRAPPER(kthread_stop_action, kthread_stop, struct task_struct *);
KUNIT_DEFINE_ACTION_WRAPPER(mmput_action, mmput, struct mm_struct *);

static void test_race(struct kunit *test)
{
	const struct teardown *teardown = test->param_value;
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
	race->cpu = cpumask_first(cpu_online_mask);
	race->observer_cpu = cpumask_next(race->cpu, cpu_online_mask);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(race->cpu)), 0);

	observer = kthread_run_on_cpu(observe, race, race->observer_cpu, "perf_phys_race/%u");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, observer);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, kthread_stop_action, observer), 0);

	/* Four rounds cover small and huge pages, with and without PROT_NONE. */
	for (; race->round < 4 || race->count < translations; race->round++) {
		KUNIT_ASSERT_FALSE_MSG(test, kthread_should_stop(), "timed out");
		teardown->round(race);
		cond_resched();
	}

	kunit_info(test, "%s: %u rounds, %u translations, %u resolved, %u wrong\n",
		   teardown->name, race->round, race->count, race->resolved, race->wrong);
	KUNIT_EXPECT_EQ(test, race->wrong, 0);
	KUNIT_EXPECT_GT(test, race->resolved, 0);
}

static struct kunit_case phys_addr_race_cases[] = {
	KUNIT_CASE_PARAM_ATTR(test_race, teardown_gen_params, { .speed = KUNIT_SPEED_SLOW }),
	{}
};

static struct kunit_suite phys_addr_race_suite = {
	.name		= "perf_phys_addr_race",
	.suite_init	= phys_test_suite_init,
	.suite_exit	= phys_test_suite_exit,
	.test_cases	= phys_addr_race_cases,
};

kunit_test_suite(phys_addr_race_suite);
