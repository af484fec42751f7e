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

#define PATCHED_KERNEL	"Boot a kernel with the perf-memloc patches"

/* A feature that shows in the records of mapping and reading one page of perf itself. */
struct trial {
	const char	*what;
	const char	*since;		/* the first Linux that has it */
	bool		(*shows)(const union perf_event *event, const void *page);
};

static int map_and_read(int event_fd, void **page)
{
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	int err = 0;

	if (fd < 0)
		return errno;

	ioctl(event_fd, PERF_EVENT_IOC_ENABLE, 0);
	*page = mmap(NULL, page_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (*page == MAP_FAILED) {
		err = errno;
	} else {
		READ_ONCE(*(char *)*page);
		munmap(*page, page_size);
	}
	ioctl(event_fd, PERF_EVENT_IOC_DISABLE, 0);
	close(fd);
	return err;
}

/* Nothing is consumed, so the ring never wraps. */
static bool ring_shows(struct perf_event_mmap_page *ring, const struct trial *trial, void *page)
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

static bool run_trial(const struct trial *trial, struct perf_event_attr attr,
		      struct probe_result *result)
{
	struct perf_event_mmap_page *ring;
	int err, fd = probe__open(&attr, -1);
	void *page = NULL;
	char remedy[64];

	if (fd == -EINVAL) {
		scnprintf(remedy, sizeof(remedy), "Boot Linux %s or later.", trial->since);
		return probe_result__no(result, remedy, "This kernel is too old for %s.",
					trial->what);
	}
	if (fd < 0)
		return probe_result__refused(result, &attr, trial->what, -fd);

	ring = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	err = ring == MAP_FAILED ? errno : map_and_read(fd, &page);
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
	const struct trial trial = { "physical addresses", "4.14", shows_field_after_addr };

	return run_trial(&trial, fault_attr(PERF_SAMPLE_PHYS_ADDR), result);
}

bool probe__page_size(struct probe_result *result)
{
	const struct trial trial = { "page sizes", "5.11", shows_field_after_addr };

	return run_trial(&trial, fault_attr(PERF_SAMPLE_DATA_PAGE_SIZE), result);
}

bool probe__mmap2(struct probe_result *result)
{
	const struct trial trial = { "MMAP2 records", "3.16", shows_mmap2 };

	return run_trial(&trial, mapping_attr(false), result);
}

bool probe__build_id(struct probe_result *result)
{
	const struct trial trial = { "build ids in records", "5.12", shows_build_id };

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

bool probe__phys_vmalloc(struct probe_result *result)
{
	if (!probe__kernel_has("phys_addr"))
		return probe_result__no(result, PATCHED_KERNEL ".",
					"This kernel gives 0 for vmalloc memory, modules and its stacks, and for NUMA-hinted user pages.");
	return probe__phys_direct_map(result);
}

bool probe__mremap(struct probe_result *result)
{
	if (!probe__kernel_has("mremap"))
		return probe_result__no(result,
					PATCHED_KERNEL ", or use 'perf mem record', which follows mremap() itself.",
					"This kernel writes no record when mremap() moves or grows a mapping.");
	return probe__mmap2(result);
}

bool probe__mmap3(struct probe_result *result)
{
	if (!probe__kernel_has("mmap3"))
		return probe_result__no(result,
					PATCHED_KERNEL ", or convert a recording with 'perf inject --mmap3'.",
					"This kernel's records hold a file's inode or its build id, never both.");
	return probe__mmap2(result);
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
