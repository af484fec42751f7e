// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include <internal/lib.h>

#include "memloc/perfdata/fault_watch.h"
#include "perf-sys.h"
#include "util/cloexec.h"

/* The control page, and one of samples. */
#define RING_SIZE	(2 * page_size)

int fault_watch__open(struct fault_watch *watch)
{
	struct perf_event_attr attr = {
		.size		= sizeof(attr),
		.type		= PERF_TYPE_SOFTWARE,
		.config		= PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period	= 1,
		.sample_type	= PERF_SAMPLE_ADDR,
		.exclude_kernel	= 1,
	};
	int err, fd = sys_perf_event_open(&attr, 0, -1, -1, perf_event_open_cloexec_flag());
	void *ring;

	if (fd < 0)
		return -errno;

	/* In a read-only ring the kernel overwrites old samples. The mapping keeps the event. */
	ring = mmap(NULL, RING_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	err = ring == MAP_FAILED ? -errno : 0;
	close(fd);
	*watch = (struct fault_watch){ .ring = err ? NULL : ring };
	return err;
}

void fault_watch__close(struct fault_watch *watch)
{
	if (watch->ring)
		munmap(watch->ring, RING_SIZE);
	watch->ring = NULL;
}

/* No barriers: the kernel wrote the samples on this thread's behalf, in its faults. */
bool fault_watch__last_was_in(struct fault_watch *watch, const void *start, size_t size)
{
	const void *samples = (void *)watch->ring + page_size;
	const u64 *address;

	watch->seen = READ_ONCE(watch->ring->data_head);
	address = samples + (watch->seen - sizeof(*address)) % page_size;
	return READ_ONCE(*address) - (unsigned long)start < size;
}
