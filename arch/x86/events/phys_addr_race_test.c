// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit test that races PERF_SAMPLE_PHYS_ADDR with each way to take a mapping
 * down. The test's thread builds a mapping and tears it down, over and over,
 * under the NMIs of phys_addr_race.c.
 */

#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/kthread.h>
#include <linux/memblock.h>
#include <linux/memory_hotplug.h>
#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <linux/moduleparam.h>
#include <linux/sched/task.h>
#include <linux/set_memory.h>
#include <linux/vmalloc.h>

#include <asm/unistd.h>

#include "phys_addr_race.h"

static unsigned int translations = 5000;
module_param(translations, uint, 0444);
MODULE_PARM_DESC(translations, "Translations in each race");

/* Alone in its page tables, so that those go with it. */
#define USER_BASE	(64 * PUD_SIZE)

static u64 first_frame(struct race *race)
{
	guard(preempt)();

	return phys_test_sample(race->base);
}

static void *aim_at_vmalloc(struct race *race, bool huge)
{
	void *area = huge ? vmalloc_huge(num_online_nodes() * PMD_SIZE, GFP_KERNEL) :
			    vmalloc(PMD_SIZE);

	KUNIT_ASSERT_NOT_NULL(race->test, area);
	race->base = (unsigned long)area;
	for (int i = 0; i < RACE_PAGES; i++)
		race->frames[i] = page_to_phys(vmalloc_to_page(area + i * PAGE_SIZE));
	return area;
}

static void race_vfree(struct race *race)
{
	void *area = aim_at_vmalloc(race, !(race->round & 1));

	race_open_window(race);
	vfree(area);
	KUNIT_EXPECT_EQ(race->test, first_frame(race), 0);
	race_close_window(race);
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
	for (int i = 0; i < RACE_PAGES; i++)
		race->frames[i] = page_to_phys(block + i);
	err = vmap_page_range(start, end - PAGE_SIZE, race->frames[0], PAGE_KERNEL);

	race_open_window(race);
	vunmap_range(start, end);
	race_hold_table(race);
	err = err ?: vmap_page_range(start, end, race->frames[0], PAGE_KERNEL);
	free_vm_area(area);
	race_close_window(race);

	__free_pages(block, get_order(PMD_SIZE));
	KUNIT_ASSERT_EQ(race->test, err, 0);
}

/* Newer kernels restore a large page whose parts are all executable again. */
static void race_large_page_restored(struct race *race)
{
	void *area = aim_at_vmalloc(race, true);
	int err;

	err = set_memory_rox(race->base, RACE_PAGES) ?: set_memory_nx(race->base, 1);

	race_open_window(race);
	race_hold_table(race);
	/* For a few pages it would send an interrupt of its own, and wait there. */
	err = err ?: set_memory_rox(race->base, RACE_PAGES / 8);
	race_close_window(race);

	KUNIT_ASSERT_EQ(race->test, err, 0);
	KUNIT_ASSERT_EQ(race->test, set_memory_nx(race->base, RACE_PAGES), 0);
	KUNIT_ASSERT_EQ(race->test, set_memory_rw(race->base, RACE_PAGES), 0);
	vfree(area);
}

#if defined(CONFIG_MEMORY_HOTREMOVE) && defined(CONFIG_SPARSEMEM_VMEMMAP)
/* The memory whose struct pages fill one PMD table. */
#define TABLE_SPAN	PFN_PHYS(PUD_SIZE / roundup_pow_of_two(sizeof(struct page)))

/*
 * Memory that is far from the rest has tables of its own, which go with it.
 * It is never put online, so there need be no memory behind it.
 */
static void race_hot_remove(struct race *race)
{
	struct resource hole = { .name = "perf_phys_addr_test", .flags = IORESOURCE_MEM };
	struct mhp_params params = { .pgprot = PAGE_KERNEL };
	int err;

	if (allocate_resource(&iomem_resource, &hole, SUBSECTION_SIZE, PFN_PHYS(max_possible_pfn),
			      mhp_get_pluggable_range(true).end, TABLE_SPAN, NULL, NULL))
		kunit_skip(race->test, "no unused physical range");

	mem_hotplug_begin();
	err = arch_add_memory(numa_mem_id(), hole.start, SUBSECTION_SIZE, &params);
	if (!err) {
		race_aim_at_memory(race, hole.start);
		race_open_window(race);
		race_hold_table(race);
		arch_remove_memory(hole.start, SUBSECTION_SIZE, NULL, NULL);
		KUNIT_EXPECT_EQ(race->test, first_frame(race), 0);
		race_close_window(race);
	}
	mem_hotplug_done();

	release_resource(&hole);
	KUNIT_ASSERT_EQ(race->test, err, 0);
}
#else
static void race_hot_remove(struct race *race)
{
	kunit_skip(race->test, "needs CONFIG_MEMORY_HOTREMOVE and CONFIG_SPARSEMEM_VMEMMAP");
}
#endif

static long on_mapping(unsigned int nr, unsigned long arg)
{
	return phys_test_syscall(nr, USER_BASE, PMD_SIZE, arg, 0);
}

/* Tags each page with its address. Every other mapping is PROT_NONE, and so not present. */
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
	race_open_window(race);
	KUNIT_EXPECT_EQ(race->test, vm_munmap(USER_BASE, PMD_SIZE), 0);
	KUNIT_EXPECT_EQ(race->test, first_frame(race), 0);
	race_close_window(race);
}

static void race_thp_split_and_collapse(struct race *race)
{
	long err;

	if (!IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE))
		kunit_skip(race->test, "needs CONFIG_TRANSPARENT_HUGEPAGE");

	map_user(race, true);
	race_open_window(race);
	/* On a part of a huge page, these split the page if it is idle, and the PMD. */
	phys_test_syscall(__NR_madvise, USER_BASE, PAGE_SIZE, MADV_COLD, 0);
	phys_test_syscall(__NR_mprotect, USER_BASE, PAGE_SIZE, PROT_READ, 0);
	on_mapping(__NR_mprotect, PROT_READ | PROT_WRITE);
	err = on_mapping(__NR_madvise, MADV_COLLAPSE);
	race_close_window(race);

	/* A page that another CPU's LRU batch holds makes a collapse give up. */
	if (err == -EAGAIN)
		err = on_mapping(__NR_madvise, MADV_COLLAPSE);
	KUNIT_ASSERT_EQ(race->test, err, 0);
}

static void race_migration(struct race *race)
{
	nodemask_t here = nodemask_of_node(numa_mem_id());
	nodemask_t there = nodemask_of_node(next_node_in(numa_mem_id(), node_states[N_MEMORY]));
	u64 before;

	if (!IS_ENABLED(CONFIG_MIGRATION) || nodes_equal(here, there))
		kunit_skip(race->test, "needs CONFIG_MIGRATION and two nodes with memory");

	map_user(race, race->round & 2);
	race->frames_may_be_reused = race->round & 1;
	before = first_frame(race);
	race_open_window(race);
	do_migrate_pages(race->mm, &here, &there, MPOL_MF_MOVE);
	race_close_window(race);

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
	race_open_window(race);
	pid = kernel_clone(&args);
	if (pid > 0)
		kernel_wait(pid, &status);
	race_close_window(race);
	KUNIT_ASSERT_GT(race->test, pid, 0);
}

static const struct teardown {
	const char *name;
	void (*round)(struct race *race);
} teardowns[] = {
	{ "vfree",			race_vfree },
	{ "vmap_table_free",		race_vmap_table_free },
	{ "large_page_restored",	race_large_page_restored },
	{ "hot_remove",			race_hot_remove },
	{ "munmap",			race_munmap },
	{ "thp_split_and_collapse",	race_thp_split_and_collapse },
	{ "migration",			race_migration },
	{ "exit",			race_exit },
};

KUNIT_ARRAY_PARAM_DESC(teardown, teardowns, name);

static void test_race(struct kunit *test)
{
	const struct teardown *teardown = test->param_value;
	struct race *race = race_begin(test);

	/* Four rounds cover small and huge pages, with and without PROT_NONE. */
	for (; race->round < 4 || race_needs_more(race, translations); race->round++) {
		KUNIT_ASSERT_FALSE_MSG(test, kthread_should_stop(), "timed out");
		teardown->round(race);
		cond_resched();
	}
	race_end(race, teardown->name, translations);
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
