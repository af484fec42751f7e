// SPDX-License-Identifier: GPL-2.0
/* The program of the guide: two processes look keys up in a shared table, and count them. */
#define _GNU_SOURCE
#include <stdint.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define SLOTS	0x800000

static void *shared(const char *name, size_t size)
{
	int fd = memfd_create(name, 0);

	if (ftruncate(fd, size))
		_exit(1);
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
}

static uint64_t look_up(const uint64_t *table, uint64_t key)
{
	return table[(key >> 32) % SLOTS];
}

static void count(uint64_t *counter)
{
	__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

int main(void)
{
	const uint64_t *table = shared("table", SLOTS * sizeof(*table));
	uint64_t *counters = shared("counters", 2 * sizeof(*counters));
	int worker = !fork();
	uint64_t key = worker;

	while (clock() < CLOCKS_PER_SEC) {
		for (int i = 0; i < 10000; i++)
			key = key * 6364136223846793005 + 1 + look_up(table, key);
		for (int i = 0; i < 50000; i++)
			count(&counters[worker]);
	}
	wait(NULL);
	return !key;
}
