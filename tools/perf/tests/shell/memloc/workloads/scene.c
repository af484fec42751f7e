// SPDX-License-Identifier: GPL-2.0
/*
 * usage: scene NAME
 *
 * Something for each picture of the HTML page. It sweeps a buffer upwards; then
 * two threads count in neighbouring words; then one process writes four pages
 * of a memfd called NAME while another reads them.
 */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include "two_cpus.h"

#define SWEEP_SIZE	(16UL << 20)
#define SHARED_PAGES	4
#define PAGE_WORDS	(4096 / sizeof(long))
#define WORK_NS		150000000

_Alignas(64) long counters[8];

static int64_t cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void *map(size_t size, int fd)
{
	void *memory;

	if (ftruncate(fd, size))
		err(1, "ftruncate");
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static void sweep(long *words)
{
	for (size_t i = 0; i < SWEEP_SIZE / sizeof(long); i++) {
		for (int again = 0; again < 16; again++)
			__atomic_fetch_add(&words[i], 1, __ATOMIC_RELAXED);
	}
}

static void *count(void *counter)
{
	for (int64_t end = cpu_time() + WORK_NS; cpu_time() < end;) {
		for (int i = 0; i < 100000; i++)
			__atomic_fetch_add((long *)counter, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

/* Each word holds 0, so each load waits for the one before. */
static void read_pages(long *words)
{
	long index = 0;

	for (int64_t end = cpu_time() + WORK_NS; cpu_time() < end;) {
		for (int i = 0; i < 100000; i++) {
			long *word = words + i / 1000 % SHARED_PAGES * PAGE_WORDS + 64;

			index += __atomic_load_n(word + index, __ATOMIC_RELAXED);
		}
	}
}

int main(int argc, char **argv)
{
	long *shared = map(SHARED_PAGES * 4096, memfd_create(argv[1], 0));
	pthread_t thread;

	sweep(map(SWEEP_SIZE, memfd_create("sweep", 0)));

	thread = start_beside(count, &counters[5]);
	count(&counters[0]);
	pthread_join(thread, NULL);

	if (!fork()) {
		prctl(PR_SET_NAME, "<i>reader");
		read_pages(shared);
		return 0;
	}
	for (int page = 0; page < SHARED_PAGES; page++)
		count(shared + page * PAGE_WORDS);
	return wait(NULL) < 0;
}
