// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit test of PERF_SAMPLE_PHYS_ADDR for each kind of kernel address, with
 * samples from a hardware breakpoint. User addresses are in the selftests.
 */

#include <kunit/test.h>
#include <linux/execmem.h>
#include <linux/hw_breakpoint.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

/* Neither page-aligned nor in the first page of a huge one. */
#define OFFSET		0x128
#define HUGE_OFFSET	(37 * PAGE_SIZE + OFFSET)

KUNIT_DEFINE_ACTION_WRAPPER(vfree_action, vfree, const void *);
KUNIT_DEFINE_ACTION_WRAPPER(vunmap_action, vunmap, const void *);

static void keep_phys_addr(struct perf_event *bp, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
	u64 *phys = bp->overflow_handler_context;

	perf_prepare_sample(data, bp, regs);
	WRITE_ONCE(*phys, data->phys_addr);
}

/* Reads @addr, and returns the physical address in the sample that this causes. */
static u64 sample_read(struct kunit *test, const void *addr)
{
	struct perf_event_attr attr;
	struct perf_event *bp;
	u64 phys = U64_MAX;

	hw_breakpoint_init(&attr);
	attr.bp_addr = (unsigned long)addr;
	attr.bp_len = HW_BREAKPOINT_LEN_1;
	attr.bp_type = HW_BREAKPOINT_RW;
	attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR;

	bp = register_user_hw_breakpoint(&attr, keep_phys_addr, &phys, current);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, bp);
	READ_ONCE(*(const u8 *)addr);
	unregister_hw_breakpoint(bp);

	return phys;
}

static void expect_vmalloc_frame(struct kunit *test, const void *addr)
{
	u64 phys = page_to_phys(vmalloc_to_page(addr)) + offset_in_page(addr);

	KUNIT_EXPECT_EQ(test, sample_read(test, addr), phys);
}

static struct page *alloc_test_page(struct kunit *test)
{
	void *page = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, page);
	return virt_to_page(page);
}

static void test_direct_map(struct kunit *test)
{
	struct page *page = alloc_test_page(test);

	KUNIT_EXPECT_EQ(test, sample_read(test, page_address(page) + OFFSET),
			page_to_phys(page) + OFFSET);
}

static void test_kernel_image(struct kunit *test)
{
	static u8 in_bss;

	KUNIT_EXPECT_EQ(test, sample_read(test, &in_bss), slow_virt_to_phys(&in_bss));
}

static void test_vmalloc(struct kunit *test)
{
	void *area = vzalloc(4 * PAGE_SIZE);

	KUNIT_ASSERT_NOT_NULL(test, area);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, vfree_action, area), 0);

	for (int i = 0; i < 4; i++)
		expect_vmalloc_frame(test, area + i * PAGE_SIZE + OFFSET);
}

static void test_vmalloc_huge(struct kunit *test)
{
	void *area = vmalloc_huge(2 * num_online_nodes() * PMD_SIZE, GFP_KERNEL);
	unsigned int level;

	KUNIT_ASSERT_NOT_NULL(test, area);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, vfree_action, area), 0);

	lookup_address((unsigned long)area, &level);
	if (level != PG_LEVEL_2M)
		kunit_skip(test, "vmalloc_huge() fell back to small pages");

	expect_vmalloc_frame(test, area + HUGE_OFFSET);
	expect_vmalloc_frame(test, area + PMD_SIZE + HUGE_OFFSET);
}

static void test_vmap(struct kunit *test)
{
	struct page *pages[] = { alloc_test_page(test), alloc_test_page(test) };
	void *area = vmap(pages, ARRAY_SIZE(pages), VM_MAP, PAGE_KERNEL_RO);

	KUNIT_ASSERT_NOT_NULL(test, area);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, vunmap_action, area), 0);

	for (int i = 0; i < ARRAY_SIZE(pages); i++)
		KUNIT_EXPECT_EQ(test, sample_read(test, area + i * PAGE_SIZE + OFFSET),
				page_to_phys(pages[i]) + OFFSET);
}

#ifdef CONFIG_MODULES
KUNIT_DEFINE_ACTION_WRAPPER(execmem_free_action, execmem_free, void *);

static void test_module_data(struct kunit *test)
{
	void *data = execmem_alloc(EXECMEM_MODULE_DATA, PAGE_SIZE);

	KUNIT_ASSERT_NOT_NULL(test, data);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, execmem_free_action, data), 0);
	KUNIT_ASSERT_GE(test, (unsigned long)data, MODULES_VADDR);

	expect_vmalloc_frame(test, data + OFFSET);
}
#else
static void test_module_data(struct kunit *test)
{
	kunit_skip(test, "needs CONFIG_MODULES");
}
#endif

static void test_vmapped_stack(struct kunit *test)
{
	u8 on_stack = 0;

	if (!IS_ENABLED(CONFIG_VMAP_STACK))
		kunit_skip(test, "needs CONFIG_VMAP_STACK");

	expect_vmalloc_frame(test, &on_stack);
}

static void free_percpu_action(void *area)
{
	free_percpu((void __percpu __force *)area);
}

static void test_dynamic_percpu(struct kunit *test)
{
	void __percpu *area;
	int cpu;

	if (!IS_ENABLED(CONFIG_SMP))
		kunit_skip(test, "needs CONFIG_SMP");

	/* Use up the first chunk, which is in the direct map. */
	do {
		area = __alloc_percpu(SZ_16K, sizeof(long));
		KUNIT_ASSERT_TRUE(test, area);
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_percpu_action,
								(void __force *)area), 0);
	} while (!is_vmalloc_addr(raw_cpu_ptr(area)));

	for_each_online_cpu(cpu)
		expect_vmalloc_frame(test, per_cpu_ptr(area, cpu) + OFFSET);
}

static void test_vmemmap(struct kunit *test)
{
	struct page *page = alloc_test_page(test);

	KUNIT_EXPECT_EQ(test, sample_read(test, &page->flags), slow_virt_to_phys(&page->flags));
}

static struct kunit_case phys_addr_cases[] = {
	KUNIT_CASE(test_direct_map),
	KUNIT_CASE(test_kernel_image),
	KUNIT_CASE(test_vmalloc),
	KUNIT_CASE(test_vmalloc_huge),
	KUNIT_CASE(test_vmap),
	KUNIT_CASE(test_module_data),
	KUNIT_CASE(test_vmapped_stack),
	KUNIT_CASE(test_dynamic_percpu),
	KUNIT_CASE(test_vmemmap),
	{}
};

static struct kunit_suite phys_addr_suite = {
	.name		= "perf_phys_addr",
	.test_cases	= phys_addr_cases,
};

kunit_test_suite(phys_addr_suite);
