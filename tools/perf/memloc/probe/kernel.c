// SPDX-License-Identifier: GPL-2.0
/* What the kernel puts in samples and mapping records. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/ring_buffer.h>
#include <perf/event.h>
#include "memloc/probe/diagnose.h"
#include "memloc/probe/kernel.h"
#include "util/env.h"

#define PATCHED_KERNEL	"Boot a kernel with the perf-memloc patches"

/* A feature that shows in the records of mapping and reading one page, by default of perf. */
struct feature_test {
	const char	*what;
	const char	*since;		/* the first Linux that has it; NULL if only ours does */
	bool		(*shows)(const union perf_event *event, const void *page);
	bool		anonymous;
	bool		moved;
};

static int map_and_read(const struct feature_test *trial, int fd, void **page)
{
	/* A move goes to the second page, where no record of the mmap() starts. */
	size_t size = trial->moved ? 2 * page_size : page_size;
	char *area = mmap(NULL, size, PROT_READ, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	int err = 0;

	if (area == MAP_FAILED)
		return errno;

	*page = area;
	if (trial->moved)
		*page = mremap(area, page_size, page_size, MREMAP_MAYMOVE | MREMAP_FIXED,
			       area + page_size);
	if (*page == MAP_FAILED)
		err = errno;
	else
		READ_ONCE(*(char *)*page);
	munmap(area, size);
	return err;
}

static int record_trial(const struct feature_test *trial, int event_fd, void **page)
{
	int err, fd = -1;

	if (!trial->anonymous) {
		fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			return errno;
	}

	ioctl(event_fd, PERF_EVENT_IOC_ENABLE, 0);
	err = map_and_read(trial, fd, page);
	ioctl(event_fd, PERF_EVENT_IOC_DISABLE, 0);
	if (fd >= 0)
		close(fd);
	return err;
}

/* Nothing is consumed, so the ring never wraps. */
static bool ring_shows(struct perf_event_mmap_page *ring, const struct feature_test *trial,
		       void *page)
{
	const char *record = (char *)ring + page_size;
	const char *end = record + ring_buffer_read_head(ring);

	while (record < end) {
		const union perf_event *event = (const union perf_event *)record;

		if (trial->shows(event, page))
			return true;
		record += event->header.size;
	}
	return false;
}

static bool run_trial(const struct feature_test *trial, struct perf_event_attr attr,
		      struct probe_result *result)
{
	struct perf_event_mmap_page *ring;
	int err, fd = probe__open(&attr, -1);
	void *page = NULL;
	char remedy[64];

	if (fd == -EINVAL && trial->since) {
		scnprintf(remedy, sizeof(remedy), "Boot Linux %s or later.", trial->since);
		return probe_result__no(result, remedy, "This kernel is too old for %s.",
					trial->what);
	}
	if (fd < 0)
		return probe_result__refused(result, &attr, trial->what, -fd);

	ring = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	err = ring == MAP_FAILED ? errno : record_trial(trial, fd, &page);
	if (err)
		probe_result__no(result, "Mount /proc, and check kernel.perf_event_mlock_kb.",
				 "The trial of %s could not run (%s).", trial->what, strerror(err));
	else if (ring_shows(ring, trial, page))
		probe_result__yes(result);
	else
		probe_result__no(result, "Try outside any sandbox, or on another kernel.",
				 "The kernel accepts a request for %s, but gave none.",
				 trial->what);

	if (ring != MAP_FAILED)
		munmap(ring, 2 * page_size);
	close(fd);
	return result->ok;
}

static bool shows_field_after_addr(const union perf_event *event, const void *page)
{
	return event->header.type == PERF_RECORD_SAMPLE &&
	       event->sample.array[0] == (unsigned long)page && event->sample.array[1];
}

static bool shows_mmap2(const union perf_event *event, const void *page)
{
	return event->header.type == PERF_RECORD_MMAP2 &&
	       event->mmap2.start == (unsigned long)page;
}

static bool shows_build_id(const union perf_event *event, const void *page)
{
	return shows_mmap2(event, page) && (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
}

static bool shows_mmap3(const union perf_event *event, const void *page)
{
	return event->header.type == PERF_RECORD_MMAP3 &&
	       event->mmap3.start == (unsigned long)page;
}

static struct perf_event_attr fault_attr(__u64 field)
{
	return probe__software_attr(PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_SAMPLE_ADDR | field);
}

static struct perf_event_attr mapping_attr(bool build_id)
{
	struct perf_event_attr attr = fault_attr(0);

	attr.mmap_data = 1;
	attr.mmap2 = 1;
	attr.build_id = build_id;
	return attr;
}

bool probe__phys_user(struct probe_result *result)
{
	const struct feature_test trial = {
		.what = "physical addresses", .since = "4.14", .shows = shows_field_after_addr,
	};

	return run_trial(&trial, fault_attr(PERF_SAMPLE_PHYS_ADDR), result);
}

bool probe__page_size(struct probe_result *result)
{
	const struct feature_test trial = {
		.what = "page sizes", .since = "5.11", .shows = shows_field_after_addr,
	};

	return run_trial(&trial, fault_attr(PERF_SAMPLE_DATA_PAGE_SIZE), result);
}

bool probe__mmap2(struct probe_result *result)
{
	const struct feature_test trial = {
		.what = "MMAP2 records", .since = "3.16", .shows = shows_mmap2,
	};

	return run_trial(&trial, mapping_attr(false), result);
}

bool probe__build_id(struct probe_result *result)
{
	const struct feature_test trial = {
		.what = "build ids in records", .since = "5.12", .shows = shows_build_id,
	};

	return run_trial(&trial, mapping_attr(true), result);
}

/* A probe should not set breakpoints in the kernel, so this stops at opening the event. */
bool probe__phys_direct_map(struct probe_result *result)
{
	struct perf_event_attr attr = fault_attr(PERF_SAMPLE_PHYS_ADDR);
	int err;

	attr.exclude_kernel = 0;
	err = probe__try_open(attr);
	if (err)
		return probe_result__refused(result, &attr, "physical addresses", -err);
	return probe_result__yes(result);
}

/* Fast GUP refuses the zero page, so only the walk that resolves vmalloc finds its frame. */
bool probe__phys_vmalloc(struct probe_result *result)
{
	const struct feature_test trial = {
		.what = "physical addresses from page tables", .shows = shows_field_after_addr,
		.anonymous = true,
	};
	bool x86 = !strcmp(perf_env__arch(NULL), "x86");

	if (!probe__kernel_has("phys_addr"))
		return probe_result__no(result,
					x86 ? PATCHED_KERNEL "." :
					      "None: the perf-memloc patches resolve these on x86 only.",
					"This kernel gives 0 for vmalloc memory, modules and its stacks, and for NUMA-hinted user pages.");
	return run_trial(&trial, fault_attr(PERF_SAMPLE_PHYS_ADDR), result);
}

bool probe__mremap(struct probe_result *result)
{
	const struct feature_test trial = {
		.what = "mremap records", .shows = shows_mmap2, .moved = true,
	};

	if (!probe__kernel_has("mremap"))
		return probe_result__no(result,
					PATCHED_KERNEL ", or use 'perf mem record', which follows mremap() itself.",
					"This kernel writes no record when mremap() moves or grows a mapping.");
	return run_trial(&trial, mapping_attr(false), result);
}

bool probe__mmap3(struct probe_result *result)
{
	const struct feature_test trial = { .what = "MMAP3 records", .shows = shows_mmap3 };
	struct perf_event_attr attr = mapping_attr(false);

	if (!probe__kernel_has("mmap3"))
		return probe_result__no(result,
					PATCHED_KERNEL ", or convert a recording with 'perf inject --mmap3'.",
					"This kernel's records hold a file's inode or its build id, never both.");
	attr.mmap3 = 1;
	return run_trial(&trial, attr, result);
}

/* What perf record needs for the header that maps physical addresses to nodes. */
bool probe__memory_topology(struct probe_result *result)
{
	unsigned long long block_size;
	char pattern[PATH_MAX];
	glob_t blocks;

	if (sysfs__read_xll("devices/system/memory/block_size_bytes", &block_size))
		return probe_result__no(result, "Boot a kernel with CONFIG_MEMORY_HOTPLUG.",
					"sysfs lists no memory blocks, so a physical address does not tell its node.");

	scnprintf(pattern, sizeof(pattern), "%s/devices/system/node/node[0-9]*/memory[0-9]*",
		  sysfs__mountpoint());
	if (glob(pattern, GLOB_NOSORT, NULL, &blocks))
		return probe_result__no(result, "Boot a kernel with CONFIG_NUMA.",
					"sysfs assigns no memory block to a node.");
	globfree(&blocks);
	return probe_result__yes(result);
}
