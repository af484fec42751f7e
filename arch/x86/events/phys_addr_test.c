// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit test of what PEBS and IBS rely on for PERF_SAMPLE_PHYS_ADDR, as far as
 * it goes without them: preparing a sample in a real NMI, for any address that
 * the hardware may report.
 */

#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/kasan.h>
#include <linux/mman.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include <asm/apic.h>
#include <asm/mmu_context.h>
#include <asm/nmi.h>
#include <asm/sections.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "perf_event.h"
#include "phys_addr_test.h"

static struct perf_event phys_event = {
	.attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR,
};

static struct perf_event size_event = {
	.attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE,
};

static struct perf_event both_event = {
	.attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE,
};

/* A field that @event does not ask for comes back as U64_MAX. */
static u64 prepare_sample(struct perf_event *event, u64 addr, u64 *size)
{
	struct perf_sample_data data;
	struct pt_regs regs = {};

	perf_sample_data_init(&data, addr, 1);
	data.phys_addr = U64_MAX;
	data.data_page_size = U64_MAX;
	perf_prepare_sample(&data, event, &regs);
	*size = data.data_page_size;
	return data.phys_addr;
}

/* The physical address in a sample for which the PMU gave the data address @addr. */
u64 phys_test_sample(u64 addr)
{
	u64 size;

	return prepare_sample(&phys_event, addr, &size);
}

/* The same for a sample that has the page size too. */
u64 phys_test_sample_with_size(u64 addr, u64 *size)
{
	return prepare_sample(&both_event, addr, size);
}

static struct {
	int cpu;
	void (*func)(void *arg);
	void *arg;
} request = { .cpu = -1 };

static int serve_request(unsigned int type, struct pt_regs *regs)
{
	/* Pairs with the release in phys_test_in_nmi(). */
	if (smp_load_acquire(&request.cpu) != smp_processor_id())
		return NMI_DONE;

	request.func(request.arg);
	/* Hand the results to the waiter in phys_test_in_nmi(). */
	smp_store_release(&request.cpu, -1);
	return NMI_HANDLED;
}

/* Runs @func in an NMI on @cpu and waits for it. One caller at a time. */
void phys_test_in_nmi(int cpu, void (*func)(void *), void *arg)
{
	request.func = func;
	request.arg = arg;
	/* Publish the request before serve_request() can see it. */
	smp_store_release(&request.cpu, cpu);
	__apic_send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	smp_cond_load_acquire(&request.cpu, VAL < 0);
}

/* For what the mm has no in-kernel interface to, such as mprotect(). */
long phys_test_syscall(unsigned int nr, unsigned long arg0, unsigned long arg1,
		       unsigned long arg2, unsigned long arg3)
{
	struct pt_regs regs = { .di = arg0, .si = arg1, .dx = arg2, .r10 = arg3 };

	return sys_call_table[nr](&regs);
}

int phys_test_suite_init(struct kunit_suite *suite)
{
	return register_nmi_handler(NMI_LOCAL, serve_request, 0, "perf_phys_addr_test");
}

void phys_test_suite_exit(struct kunit_suite *suite)
{
	unregister_nmi_handler(NMI_LOCAL, "perf_phys_addr_test");
}

struct lookup {
	u64 addr, phys, size;
};

/* Asks for the frame, the size and both, and fails @phys unless the answers agree. */
static void translate(void *arg)
{
	struct lookup *lookup = arg;
	u64 size;

	lookup->phys = phys_test_sample_with_size(lookup->addr, &lookup->size);
	prepare_sample(&size_event, lookup->addr, &size);
	if (!in_nmi() || size != lookup->size || phys_test_sample(lookup->addr) != lookup->phys)
		lookup->phys = U64_MAX;
}

static struct lookup lookup_in_nmi(u64 addr)
{
	struct lookup lookup = { .addr = addr };

	phys_test_in_nmi(get_cpu(), translate, &lookup);
	put_cpu();
	return lookup;
}

/* The physical address, or U64_MAX if the sample has only one of frame and size. */
static u64 sample_in_nmi(u64 addr)
{
	struct lookup lookup = lookup_in_nmi(addr);

	return !lookup.phys == !lookup.size ? lookup.phys : U64_MAX;
}

static void test_page_size(struct kunit *test)
{
	void *mapped[] = { test, &test, _text, &phys_event, pfn_to_page(1), current };
	unsigned int level;

	for (int i = 0; i < ARRAY_SIZE(mapped); i++) {
		struct lookup lookup = lookup_in_nmi((unsigned long)mapped[i]);

		KUNIT_ASSERT_NOT_NULL(test, lookup_address(lookup.addr, &level));
		KUNIT_EXPECT_EQ(test, lookup.size, page_level_size(level));
		KUNIT_EXPECT_EQ(test, lookup.phys, slow_virt_to_phys(mapped[i]));
	}
}

static void test_nmi_vmalloc(struct kunit *test)
{
	void *area = vmalloc(PAGE_SIZE);
	unsigned long addr = (unsigned long)area;

	KUNIT_ASSERT_NOT_NULL(test, area);
	KUNIT_EXPECT_EQ(test, sample_in_nmi(addr + 8), page_to_phys(vmalloc_to_page(area)) + 8);
	KUNIT_EXPECT_EQ_MSG(test, sample_in_nmi(addr + PAGE_SIZE), 0, "guard page");
	vfree(area);
	KUNIT_EXPECT_EQ_MSG(test, sample_in_nmi(addr), 0, "after vfree()");
}

unsigned long phys_test_user_page(struct kunit *test, u64 *phys)
{
	unsigned long addr = kunit_vm_mmap(test, NULL, 0, PAGE_SIZE, PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, 0);
	struct page *page;

	KUNIT_ASSERT_TRUE(test, addr && !IS_ERR_VALUE(addr));
	KUNIT_ASSERT_EQ(test, get_user_pages_unlocked(addr, 1, &page, FOLL_WRITE), 1);
	*phys = page_to_phys(page);
	put_page(page);
	return addr;
}

static void test_nmi_user(struct kunit *test)
{
	u64 phys;
	unsigned long addr = phys_test_user_page(test, &phys);

	KUNIT_EXPECT_EQ(test, sample_in_nmi(addr + 8), phys + 8);
	KUNIT_ASSERT_EQ(test, phys_test_syscall(__NR_mprotect, addr, PAGE_SIZE, PROT_NONE, 0), 0);
	KUNIT_EXPECT_EQ(test, sample_in_nmi(addr + 8), phys + 8);
}

/* An NMI between switch_mm() and switch_to() finds another mm loaded. */
static void test_nmi_in_context_switch(struct kunit *test)
{
	u64 phys, away, back;
	unsigned long addr = phys_test_user_page(test, &phys);

	local_irq_disable();
	switch_mm_irqs_off(NULL, &init_mm, NULL);
	away = sample_in_nmi(addr);
	switch_mm_irqs_off(NULL, current->mm, current);
	back = sample_in_nmi(addr);
	local_irq_enable();

	KUNIT_EXPECT_EQ(test, away, 0);
	KUNIT_EXPECT_EQ(test, back, phys);
}

static void test_ioremap_1g(struct kunit *test)
{
	struct resource hole = { .name = "perf_phys_addr_test", .flags = IORESOURCE_MEM };
	unsigned long offset = SZ_512M + SZ_2M + SZ_4K + 8;
	unsigned int level = PG_LEVEL_NONE;
	void __iomem *area;
	u64 phys = 0;

	if (allocate_resource(&iomem_resource, &hole, SZ_1G, SZ_4G, iomem_resource.end, SZ_1G,
			      NULL, NULL))
		kunit_skip(test, "no unused physical range");

	area = ioremap(hole.start, SZ_1G);
	if (area) {
		lookup_address((unsigned long __force)area, &level);
		phys = sample_in_nmi((unsigned long __force)area + offset);
		iounmap(area);
	}
	release_resource(&hole);

	if (level != PG_LEVEL_1G)
		kunit_skip(test, "ioremap() used no 1G page");
	KUNIT_EXPECT_EQ(test, phys, hole.start + offset);
}

/* The walk ignores the top bits, so each of these has a mapped twin. */
static void test_non_canonical(struct kunit *test)
{
	u64 phys;
	unsigned long mapped[] = { phys_test_user_page(test, &phys), (unsigned long)&phys,
				   (unsigned long)_text, (unsigned long)pfn_to_page(1) };

	for (int i = 0; i < ARRAY_SIZE(mapped); i++)
		for (int bit = __VIRTUAL_MASK_SHIFT + 1; bit < 64; bit++)
			KUNIT_EXPECT_EQ_MSG(test, sample_in_nmi(mapped[i] ^ BIT_ULL(bit)), 0,
					    "%lx with bit %d flipped", mapped[i], bit);
}

static void test_around_kernel_image(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, sample_in_nmi((unsigned long)_text - PAGE_SIZE), 0);
	KUNIT_EXPECT_EQ(test, sample_in_nmi(ALIGN((unsigned long)_end, PMD_SIZE)), 0);
}

#ifdef CONFIG_KASAN
static void test_kasan_shadow(struct kunit *test)
{
	KUNIT_EXPECT_NE(test, sample_in_nmi((unsigned long)test), 0);
	KUNIT_EXPECT_EQ(test, sample_in_nmi((unsigned long)kasan_mem_to_shadow(test)), 0);
}
#endif

/* IBS reports the physical address itself. */
static void test_hardware_address_is_kept(struct kunit *test)
{
	struct perf_sample_data data;
	struct pt_regs regs = {};

	perf_sample_data_init(&data, (unsigned long)_text, 1);
	data.phys_addr = 0x12345678;
	data.sample_flags |= PERF_SAMPLE_PHYS_ADDR;
	scoped_guard(preempt)
		perf_prepare_sample(&data, &both_event, &regs);

	KUNIT_EXPECT_EQ(test, data.phys_addr, 0x12345678);
}

/* intel_pmu_hw_config() picks large PEBS if these flags cover the sample type. */
static void test_no_large_pebs(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, LARGE_PEBS_FLAGS & PERF_SAMPLE_ADDR);
	KUNIT_EXPECT_FALSE(test, LARGE_PEBS_FLAGS & PERF_SAMPLE_PHYS_ADDR);
}

static struct kunit_case phys_addr_x86_cases[] = {
	KUNIT_CASE(test_page_size),
	KUNIT_CASE(test_nmi_vmalloc),
	KUNIT_CASE(test_nmi_user),
	KUNIT_CASE(test_nmi_in_context_switch),
	KUNIT_CASE(test_ioremap_1g),
	KUNIT_CASE(test_non_canonical),
	KUNIT_CASE(test_around_kernel_image),
#ifdef CONFIG_KASAN
	KUNIT_CASE(test_kasan_shadow),
#endif
	KUNIT_CASE(test_hardware_address_is_kept),
	KUNIT_CASE(test_no_large_pebs),
	{}
};

static struct kunit_suite phys_addr_x86_suite = {
	.name		= "perf_phys_addr_x86",
	.suite_init	= phys_test_suite_init,
	.suite_exit	= phys_test_suite_exit,
	.test_cases	= phys_addr_x86_cases,
};

kunit_test_suite(phys_addr_x86_suite);
