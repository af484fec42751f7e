// SPDX-License-Identifier: GPL-2.0
/*
 * PERF_SAMPLE_PHYS_ADDR for each kind of user address, against pagemap.
 *
 * A hardware breakpoint samples an access that succeeds. The page-faults event
 * samples one that traps, before the fault changes anything.
 */

#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <time.h>
#include <sys/auxv.h>

#include <linux/const.h>
#include <linux/hw_breakpoint.h>

#include "../kselftest_harness.h"
#include "ring.h"

#define PAGE		4096UL
#define SIZE_2M		_BITUL(21)
#define SIZE_1G		_BITUL(30)
#define OFFSET		0x128
#define NO_SAMPLE	(~0ULL)
#define ANONYMOUS	(MAP_PRIVATE | MAP_ANONYMOUS)
#define READ_WRITE	(PROT_READ | PROT_WRITE)

#define PAGEMAP_PRESENT	_BITULL(63)
#define PAGEMAP_SWAPPED	_BITULL(62)
#define PAGEMAP_FRAME	(_BITULL(55) - 1)
#define KPAGEFLAGS_THP	_BITULL(22)

/* Clearing a 1G page takes an emulator a while. */
#define SLOW_TIMEOUT	110

static __u64 read_entry(const char *path, unsigned long index)
{
	int fd = open(path, O_RDONLY);
	__u64 entry;

	if (pread(fd, &entry, sizeof(entry), index * sizeof(entry)) != sizeof(entry))
		ksft_exit_fail_perror(path);
	close(fd);
	return entry;
}

static __u64 pagemap_entry(const char *addr)
{
	return read_entry("/proc/self/pagemap", (unsigned long)addr / PAGE);
}

static __u64 pagemap_phys(const char *addr)
{
	__u64 entry = pagemap_entry(addr);

	if (!(entry & PAGEMAP_PRESENT) || !(entry & PAGEMAP_FRAME))
		ksft_exit_fail_msg("pagemap has no frame for %p\n", addr);
	return (entry & PAGEMAP_FRAME) * PAGE + (unsigned long)addr % PAGE;
}

static void write_number(const char *path, long number)
{
	int fd = open(path, O_WRONLY);

	dprintf(fd, "%ld\n", number);
	close(fd);
}

static sigjmp_buf after_access;

static void leave_access(int signal)
{
	siglongjmp(after_access, 1);
}

static void try_read(const char *addr)
{
	signal(SIGSEGV, leave_access);
	if (!sigsetjmp(after_access, 1))
		__atomic_load_n(addr, __ATOMIC_RELAXED);
	signal(SIGSEGV, SIG_DFL);
}

static const struct perf_event_attr page_faults = {
	.type		= PERF_TYPE_SOFTWARE,
	.config		= PERF_COUNT_SW_PAGE_FAULTS,
	.sample_period	= 1,
	.sample_type	= PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR,
	.exclude_kernel	= 1,
};

/* Of the last sample that had one. */
static __u64 sampled_page_size;

/* Reads @addr, for up to @seconds, until that causes a sample. Returns its physical address. */
static __u64 sample(struct perf_event_attr attr, const char *addr, int seconds)
{
	struct { struct perf_event_header header; __u64 addr, phys, page_size; } *record;
	time_t deadline = time(NULL) + seconds;
	__u64 phys = NO_SAMPLE;
	struct ring ring;

	if (ring_open(&ring, &attr, 0, -1))
		ksft_exit_fail_perror("perf_event_open");

	do {
		try_read(addr);
		while (phys == NO_SAMPLE && (record = ring_next(&ring)))
			if (record->header.type == PERF_RECORD_SAMPLE &&
			    record->addr == (unsigned long)addr)
				phys = record->phys;
	} while (phys == NO_SAMPLE && time(NULL) < deadline);

	if (phys != NO_SAMPLE && attr.sample_type & PERF_SAMPLE_DATA_PAGE_SIZE)
		sampled_page_size = record->page_size;
	ring_close(&ring);
	return phys;
}

/* The kernel takes another path if the page size is wanted too. Both must agree. */
static __u64 sample_both_ways(struct perf_event_attr attr, const char *addr)
{
	__u64 phys = sample(attr, addr, 0);

	attr.sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
	return sample(attr, addr, 0) == phys ? phys : NO_SAMPLE;
}

/* For an access that faults only once. */
static __u64 sample_fault(const char *addr)
{
	return sample(page_faults, addr, 0);
}

static __u64 sample_denied(const char *addr)
{
	return sample_both_ways(page_faults, addr);
}

static __u64 sample_access(const char *addr)
{
	struct perf_event_attr attr = page_faults;

	attr.type = PERF_TYPE_BREAKPOINT;
	attr.config = 0;
	attr.bp_type = HW_BREAKPOINT_RW;
	attr.bp_addr = (unsigned long)addr;
	attr.bp_len = HW_BREAKPOINT_LEN_1;
	return sample_both_ways(attr, addr);
}

/* A system setting that a test has changed. */
struct setting {
	char path[80];
	long old_value;
};

static void change_setting(struct setting *setting, const char *path, long value)
{
	strcpy(setting->path, path);
	setting->old_value = read_number(path);
	write_number(path, value);
}

FIXTURE(phys) {
	char *page;
	struct setting setting;
};

FIXTURE_SETUP(phys)
{
	if (geteuid())
		SKIP(return, "needs root");

	self->page = mmap(NULL, PAGE, READ_WRITE, ANONYMOUS, -1, 0);
	ASSERT_NE(self->page, MAP_FAILED);
}

FIXTURE_TEARDOWN_PARENT(phys)
{
	if (*self->setting.path)
		write_number(self->setting.path, self->setting.old_value);
}

/* Checks an address late in the written page at @start, then again under PROT_NONE. */
static void check_page(struct __test_metadata *_metadata, char *start, size_t size)
{
	char *addr = start + size - PAGE + OFFSET;

	*addr = 1;
	EXPECT_EQ(pagemap_phys(addr), sample_access(addr));
	EXPECT_EQ(size, sampled_page_size);
	ASSERT_EQ(0, mprotect(start, size, PROT_NONE));
	EXPECT_EQ(pagemap_phys(addr), sample_denied(addr));
	EXPECT_EQ(size, sampled_page_size);
}

TEST_F(phys, listed_in_sysfs)
{
	EXPECT_EQ(1, read_number("/sys/kernel/perf_memloc/phys_addr"));
}

TEST_F(phys, anonymous)
{
	self->page[OFFSET] = 1;
	EXPECT_EQ(pagemap_phys(self->page + OFFSET), sample_access(self->page + OFFSET));
}

TEST_F(phys, file)
{
	const char *constant = "in the page cache";

	try_read(constant);
	EXPECT_EQ(pagemap_phys(constant), sample_access(constant));
}

TEST_F(phys, prot_none)
{
	check_page(_metadata, self->page, PAGE);
}

TEST_F(phys, prot_none_thp)
{
	char *area = mmap(NULL, 2 * SIZE_2M, READ_WRITE, ANONYMOUS, -1, 0);
	char *start = area + -(unsigned long)area % SIZE_2M;

	ASSERT_NE(area, MAP_FAILED);
	madvise(start, SIZE_2M, MADV_HUGEPAGE);
	*start = 1;
	if (!(read_entry("/proc/kpageflags", pagemap_phys(start) / PAGE) & KPAGEFLAGS_THP))
		SKIP(return, "got no transparent huge page");

	check_page(_metadata, start, SIZE_2M);
}

static void check_hugetlb(struct __test_metadata *_metadata, struct setting *setting, size_t size)
{
	int flags = ANONYMOUS | MAP_HUGETLB | __builtin_ctzl(size) << MAP_HUGE_SHIFT;
	char *start = mmap(NULL, size, READ_WRITE, flags, -1, 0);
	char pool[sizeof(setting->path)];

	if (start == MAP_FAILED) {
		snprintf(pool, sizeof(pool),
			 "/sys/kernel/mm/hugepages/hugepages-%zukB/nr_hugepages", size / 1024);
		change_setting(setting, pool, read_number(pool) + 1);
		start = mmap(NULL, size, READ_WRITE, flags, -1, 0);
	}
	if (start == MAP_FAILED)
		SKIP(return, "got no hugetlb page");

	check_page(_metadata, start, size);
}

TEST_F(phys, prot_none_hugetlb_2m)
{
	check_hugetlb(_metadata, &self->setting, SIZE_2M);
}

TEST_F_TIMEOUT(phys, prot_none_hugetlb_1g, SLOW_TIMEOUT)
{
	check_hugetlb(_metadata, &self->setting, SIZE_1G);
}

TEST_F(phys, prot_none_above_47_bits)
{
	char *start = mmap((void *)(1UL << 52), PAGE, READ_WRITE, ANONYMOUS, -1, 0);

	ASSERT_NE(start, MAP_FAILED);
	if ((unsigned long)start < 1UL << 47)
		SKIP(return, "needs 5-level paging");

	check_page(_metadata, start, PAGE);
}

static int run_on(int cpu, unsigned int *node)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus) ?: getcpu(NULL, node);
}

TEST_F_TIMEOUT(phys, numa_hinted, SLOW_TIMEOUT)
{
	const char *balancing = "/proc/sys/kernel/numa_balancing";
	char *addr = self->page + OFFSET;
	unsigned int home, node;
	__u64 before;

	if (read_number(balancing) < 0)
		SKIP(return, "needs NUMA balancing");

	/* The balancer leaves a single thread's local pages alone. */
	ASSERT_EQ(0, run_on(0, &home));
	*addr = 1;
	node = home;
	for (int cpu = 1; node == home; cpu++)
		if (run_on(cpu, &node))
			SKIP(return, "needs two nodes with CPUs");

	/* The page can move only in the hinting fault, which comes after its sample. */
	before = pagemap_phys(addr);
	change_setting(&self->setting, balancing, 1);
	EXPECT_EQ(before, sample(page_faults, addr, SLOW_TIMEOUT / 2));
}

TEST_F(phys, zero_page)
{
	try_read(self->page);
	EXPECT_EQ(pagemap_phys(self->page + OFFSET), sample_access(self->page + OFFSET));
}

TEST_F(phys, pfn_mapped)
{
	/* The BIOS, which even a strict /dev/mem lets us read. */
	const off_t bios = 0xf0000;
	int fd = open("/dev/mem", O_RDONLY);
	char *start;

	if (fd < 0)
		SKIP(return, "needs /dev/mem");

	start = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, bios);
	ASSERT_NE(start, MAP_FAILED);
	EXPECT_EQ(bios + OFFSET, sample_access(start + OFFSET));
}

/* Like a driver's pages, those of the vDSO belong to no file. */
TEST_F(phys, page_without_mapping)
{
	const char *vdso = (const char *)getauxval(AT_SYSINFO_EHDR);

	if (!vdso)
		SKIP(return, "needs a vDSO");

	try_read(vdso);
	EXPECT_EQ(pagemap_phys(vdso + OFFSET), sample_access(vdso + OFFSET));
}

TEST_F(phys, denied_by_protection_key)
{
	int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

	if (key < 0)
		SKIP(return, "needs protection keys");

	*self->page = 1;
	ASSERT_EQ(0, pkey_mprotect(self->page, PAGE, READ_WRITE, key));
	EXPECT_EQ(pagemap_phys(self->page + OFFSET), sample_denied(self->page + OFFSET));
}

TEST_F(phys, secret_is_0)
{
	int fd = syscall(__NR_memfd_secret, 0);
	char *secret;

	if (fd < 0)
		SKIP(return, "needs memfd_secret()");

	ASSERT_EQ(0, ftruncate(fd, PAGE));
	secret = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(secret, MAP_FAILED);
	*secret = 1;
	EXPECT_EQ(0, sample_access(secret + OFFSET));
	EXPECT_EQ(PAGE, sampled_page_size);

	/* The entry is not present now, but still names the frame. */
	ASSERT_EQ(0, mprotect(secret, PAGE, PROT_NONE));
	EXPECT_EQ(0, sample_denied(secret + OFFSET));

	/* Other pages are not hidden with it. */
	check_page(_metadata, self->page, PAGE);
}

TEST_F(phys, swapped_out_is_0)
{
	unsigned int node;

	/* MADV_PAGEOUT misses a new page that is still in another CPU's LRU batch. */
	ASSERT_EQ(0, run_on(sched_getcpu(), &node));
	*self->page = 1;
	ASSERT_EQ(0, madvise(self->page, PAGE, MADV_PAGEOUT));
	if (!(pagemap_entry(self->page) & PAGEMAP_SWAPPED))
		SKIP(return, "needs swap");

	EXPECT_EQ(0, sample_fault(self->page + OFFSET));
}

TEST_F(phys, untouched_is_0)
{
	EXPECT_EQ(0, sample_fault(self->page + OFFSET));
}

TEST_F(phys, unmapped_is_0)
{
	/* Too small a hole for the ring buffer to land in. */
	char *area = mmap(NULL, 3 * PAGE, READ_WRITE, ANONYMOUS | MAP_POPULATE, -1, 0);

	ASSERT_NE(area, MAP_FAILED);
	ASSERT_EQ(0, munmap(area + PAGE, PAGE));
	EXPECT_EQ(0, sample_denied(area + PAGE + OFFSET));
}

TEST_F(phys, unprivileged_is_refused)
{
	struct perf_event_attr attr = page_faults;
	struct ring ring;

	change_setting(&self->setting, "/proc/sys/kernel/perf_event_paranoid", 2);
	ASSERT_EQ(0, setuid(65534));
	EXPECT_EQ(-EACCES, ring_open(&ring, &attr, 0, -1));

	attr.sample_type &= ~PERF_SAMPLE_PHYS_ADDR;
	EXPECT_EQ(0, ring_open(&ring, &attr, 0, -1));
}

TEST_HARNESS_MAIN
