// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit test of the way from a PEBS record to a sample with a physical address.
 * ds.c includes it, for its static functions.
 *
 * The records are constructed, so no PEBS hardware is needed. The rest is real:
 * an event from perf_event_open(), the driver's sample set-up in an NMI, and a
 * ring buffer that is read through its user mapping.
 */

#include <linux/cred.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/mman.h>
#include <linux/vmalloc.h>

#include <asm/unistd.h>

#include "../phys_addr_test.h"

#define RECORD_WORDS	32
#define TEST_IP		0x401234
#define TEST_OFFSET	0x128

#define WITHOUT_PHYS	(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE)
#define WITH_PHYS	(WITHOUT_PHYS | PERF_SAMPLE_PHYS_ADDR)

/* These go by byte offsets, so that a change to the driver's structs would show. */
static void fill_fixed(u64 *record, u64 addr)
{
	record[0x08 / 8] = TEST_IP;
	record[0x98 / 8] = addr;
}

/* The basic group, and the memory group that bit 0 announces. */
static void fill_adaptive(u64 *record, u64 addr)
{
	record[0x00 / 8] = 0x40ULL << 48 | BIT(0);
	record[0x08 / 8] = TEST_IP;
	record[0x20 / 8] = addr;
}

#ifdef ARCH_PEBS_LBR_NAN
/* The header, and the basic and auxiliary groups that its top bits announce. */
static void fill_architectural(u64 *record, u64 addr)
{
	record[0x00 / 8] = BIT_ULL(63) | BIT_ULL(62) | 0x80;
	record[0x10 / 8] = TEST_IP;
	record[0x40 / 8] = addr;
}
#endif

static const struct test_format {
	const char *name;
	void (*fill)(u64 *record, u64 addr);
	typeof(setup_pebs_fixed_sample_data) *setup;
} test_formats[] = {
	{ "fixed",		fill_fixed,		setup_pebs_fixed_sample_data },
	{ "adaptive",		fill_adaptive,		setup_pebs_adaptive_sample_data },
#ifdef ARCH_PEBS_LBR_NAN
	{ "architectural",	fill_architectural,	setup_arch_pebs_sample_data },
#endif
};

KUNIT_ARRAY_PARAM_DESC(test_format, test_formats, name);
KUNIT_DEFINE_ACTION_WRAPPER(fput_action, fput, struct file *);
KUNIT_DEFINE_ACTION_WRAPPER(vfree_action, vfree, const void *);

static unsigned long map_pages(struct kunit *test, struct file *file, int count)
{
	unsigned long addr = kunit_vm_mmap(test, file, 0, count * PAGE_SIZE, PROT_READ | PROT_WRITE,
					   file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, 0);

	KUNIT_ASSERT_TRUE(test, addr && !IS_ERR_VALUE(addr));
	return addr;
}

/* Opens an event that takes no samples by itself, for a user who has only @caps. */
static struct file *open_event(struct kunit *test, u64 sample_type, u64 caps)
{
	const struct perf_event_attr attr = {
		.type		= PERF_TYPE_SOFTWARE,
		.size		= sizeof(attr),
		.config		= PERF_COUNT_SW_DUMMY,
		.sample_period	= 1,
		.sample_type	= sample_type,
		.exclude_kernel	= 1,
		.precise_ip	= 1,
	};
	unsigned long user_attr = map_pages(test, NULL, 1);
	const struct cred *old;
	struct cred *cred;
	struct file *file;
	long fd;

	KUNIT_ASSERT_EQ(test, copy_to_user((void __user *)user_attr, &attr, sizeof(attr)), 0);
	cred = prepare_creds();
	KUNIT_ASSERT_NOT_NULL(test, cred);
	cred->cap_effective.val = caps;

	old = override_creds(cred);
	fd = phys_test_syscall(__NR_perf_event_open, user_attr, 0, -1, -1);
	revert_creds(old);
	put_cred(cred);
	if (fd < 0)
		return ERR_PTR(fd);

	file = fget(fd);
	close_fd(fd);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, fput_action, file), 0);
	return file;
}

struct test_record {
	const struct test_format *format;
	struct perf_event *event;
	u64 words[RECORD_WORDS];
};

/* What __intel_pmu_pebs_event() does with a record. */
static void drain_test_record(void *arg)
{
	struct test_record *record = arg;
	bool pretend = !boot_cpu_has(X86_FEATURE_PEBS) && !x86_pmu.intel_cap.pebs_format;
	struct pt_regs iregs = { .cs = __KERNEL_CS };
	struct x86_perf_regs regs = { .regs = iregs };
	struct perf_sample_data data;

	/* Format 0 has no data address. Without PEBS, nothing else looks at the number. */
	if (pretend)
		x86_pmu.intel_cap.pebs_format = 3;
	record->format->setup(record->event, &iregs, record->words, &data, &regs.regs);
	perf_event_output(record->event, &data, &regs.regs);
	if (pretend)
		x86_pmu.intel_cap.pebs_format = 0;
}

/* Feeds the event of @file an access to @addr, and expects one sample of just those @fields. */
static void expect_sample(struct kunit *test, struct file *file, unsigned long addr,
			  const u64 *fields, size_t size)
{
	struct test_record record = { .format = test->param_value };
	struct perf_event_mmap_page __user *ring;
	struct {
		struct perf_event_header header;
		u64 fields[4];
	} sample;
	u64 head;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, file);
	ring = (void __user *)map_pages(test, file, 2);
	record.event = file->private_data;
	record.format->fill(record.words, addr);

	phys_test_in_nmi(get_cpu(), drain_test_record, &record);
	put_cpu();

	KUNIT_ASSERT_EQ(test, get_user(head, &ring->data_head), 0);
	KUNIT_ASSERT_EQ(test, head, sizeof(sample.header) + size);
	KUNIT_ASSERT_EQ(test, copy_from_user(&sample, (void __user *)ring + PAGE_SIZE,
					     sizeof(sample)), 0);
	KUNIT_EXPECT_EQ(test, sample.header.type, PERF_RECORD_SAMPLE);
	KUNIT_EXPECT_MEMEQ(test, sample.fields, fields, size);
}

static void expect_frame(struct kunit *test, unsigned long addr, u64 phys, u64 size)
{
	const u64 fields[] = { TEST_IP, addr + TEST_OFFSET, phys + TEST_OFFSET, size };

	expect_sample(test, open_event(test, WITH_PHYS, BIT_ULL(CAP_PERFMON)), addr + TEST_OFFSET,
		      fields, sizeof(fields));
}

static void expect_kernel_frame(struct kunit *test, void *addr, struct page *page)
{
	unsigned int level;

	KUNIT_ASSERT_NOT_NULL(test, lookup_address((unsigned long)addr, &level));
	expect_frame(test, (unsigned long)addr, page_to_phys(page), page_level_size(level));
}

static void test_user(struct kunit *test)
{
	u64 phys;
	unsigned long addr = phys_test_user_page(test, &phys);

	expect_frame(test, addr, phys, PAGE_SIZE);
}

static void test_direct_map(struct kunit *test)
{
	void *addr = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, addr);
	expect_kernel_frame(test, addr, virt_to_page(addr));
}

static void test_vmalloc(struct kunit *test)
{
	void *addr = vmalloc(PAGE_SIZE);

	KUNIT_ASSERT_NOT_NULL(test, addr);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, vfree_action, addr), 0);
	expect_kernel_frame(test, addr, vmalloc_to_page(addr));
}

/* Such a user may have the same event without physical addresses. */
static void test_unprivileged(struct kunit *test)
{
	u64 phys;
	const u64 fields[] = { TEST_IP, phys_test_user_page(test, &phys), PAGE_SIZE };

	if (sysctl_perf_event_paranoid != 2)
		kunit_skip(test, "needs the default perf_event_paranoid");

	KUNIT_EXPECT_EQ(test, PTR_ERR(open_event(test, WITH_PHYS, 0)), -EACCES);
	expect_sample(test, open_event(test, WITHOUT_PHYS, 0), fields[1], fields, sizeof(fields));
}

static int pebs_test_init(struct kunit *test)
{
	if (boot_cpu_has(X86_FEATURE_PEBS) && !x86_pmu.intel_cap.pebs_format)
		kunit_skip(test, "this CPU's records have no data address");
	return 0;
}

static struct kunit_case pebs_cases[] = {
	KUNIT_CASE_PARAM(test_user, test_format_gen_params),
	KUNIT_CASE_PARAM(test_direct_map, test_format_gen_params),
	KUNIT_CASE_PARAM(test_vmalloc, test_format_gen_params),
	KUNIT_CASE_PARAM(test_unprivileged, test_format_gen_params),
	{}
};

static struct kunit_suite pebs_suite = {
	.name		= "perf_phys_addr_pebs",
	.suite_init	= phys_test_suite_init,
	.suite_exit	= phys_test_suite_exit,
	.init		= pebs_test_init,
	.test_cases	= pebs_cases,
};

kunit_test_suite(pebs_suite);
