/* SPDX-License-Identifier: GPL-2.0 */
/* An event with a ring buffer that is large enough never to wrap in a test. */
#ifndef SELFTESTS_PERF_EVENTS_RING_H
#define SELFTESTS_PERF_EVENTS_RING_H

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/perf_event.h>

/* An event on a whole CPU also hears what other tasks map. */
#define RING_PAGES	(1 + 32)

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	__u64 tail;
};

/* Returns 0 or -errno. */
static inline int ring_open(struct ring *ring, struct perf_event_attr *attr, pid_t pid, int cpu)
{
	attr->size = sizeof(*attr);
	ring->tail = 0;
	ring->fd = syscall(__NR_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (ring->fd < 0)
		return -errno;

	ring->page = mmap(NULL, RING_PAGES * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
			  ring->fd, 0);
	return ring->page == MAP_FAILED ? -errno : 0;
}

static inline void ring_close(struct ring *ring)
{
	munmap(ring->page, RING_PAGES * getpagesize());
	close(ring->fd);
}

/* The next record, or NULL. */
static inline void *ring_next(struct ring *ring)
{
	struct perf_event_header *header;

	if (ring->tail == __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE))
		return NULL;

	header = (void *)ring->page + ring->page->data_offset + ring->tail;
	ring->tail += header->size;
	return header;
}

/* The number in a sysfs or sysctl file, or -1. */
static inline long read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	long number;

	if (!file)
		return -1;
	if (fscanf(file, "%ld", &number) != 1)
		number = -1;
	fclose(file);
	return number;
}

#endif /* SELFTESTS_PERF_EVENTS_RING_H */
