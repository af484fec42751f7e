// SPDX-License-Identifier: GPL-2.0
/*
 * usage: placement swap | NODE...
 *
 * swap: Touches a page, has it swapped out, and touches it again. Prints its
 *       address, and its frames as pagemap gives them.
 * NODE: From CPU 0, touches 64 pages of a memfd "nodeN" that is bound to it.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE	4096
#define SWAPPED	0x4000000000000000

static char *map(int fd, int flags, int pages)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static unsigned long entry_of(char *page)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	unsigned long entry;

	if (pread(fd, &entry, 8, (unsigned long)page / PAGE * 8) != 8)
		err(1, "pread");
	close(fd);
	return entry;
}

static unsigned long frame(char *page)
{
	__atomic_load_n(page, __ATOMIC_SEQ_CST);
	return (entry_of(page) & ((1UL << 55) - 1)) * PAGE;
}

static void swap(void)
{
	char *page = map(-1, MAP_PRIVATE | MAP_ANONYMOUS, 1);
	unsigned long first, second;

	*page = 1;
	first = frame(page);
	second = first;

	/* Until it has been written out and is clean, it comes back from the swap cache. */
	for (int tries = 0; second == first; tries++) {
		usleep(10000);
		if (tries == 1000)
			errx(1, "the page does not move");
		if (madvise(page, PAGE, MADV_PAGEOUT))
			err(1, "madvise");
		if (!(entry_of(page) & SWAPPED))
			continue;
		map(-1, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, 16);
		second = frame(page);
	}
	printf("%p %#lx %#lx\n", page, first, second);
}

static void bind_to(int node)
{
	unsigned long mask = 1UL << node;
	char name[16], *memory;
	int fd;

	snprintf(name, sizeof(name), "node%d", node);
	fd = memfd_create(name, 0);
	if (ftruncate(fd, 64 * PAGE))
		err(1, "memfd");
	memory = map(fd, MAP_SHARED, 64);
	if (syscall(SYS_mbind, memory, 64 * PAGE, MPOL_BIND, &mask, 64, 0))
		err(1, "mbind");
	for (int i = 0; i < 64; i++)
		memory[i * PAGE] = 1;
}

int main(int argc, char **argv)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "swap"))
			swap();
		else
			bind_to(atoi(argv[i]));
	}
	return 0;
}
