// SPDX-License-Identifier: GPL-2.0
/*
 * usage: known_frames FILE
 *
 * Accesses several kinds of memory in turn, and writes "KIND VIRTUAL PHYSICAL"
 * to FILE for each page that pagemap shows in one frame before and after. Then
 * it puts other frames at those addresses, so a late translation is a wrong one.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>

#define SIZE		(32UL << 20)
#define MAX_PAGES	(SIZE / 4096)
#define NR_WORDS	(SIZE / 8)
#define CPU_TIME	(CLOCKS_PER_SEC / 4)
#define PFN_BITS	55

static FILE *truth;
static size_t page_size;

static void *map(void *addr, size_t size, int prot, int flags, int fd)
{
	void *memory = mmap(addr, size, prot, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static void read_frames(const void *memory, uint64_t *frames)
{
	size_t pages = SIZE / page_size;
	int fd = open("/proc/self/pagemap", O_RDONLY);

	if (pread(fd, frames, pages * 8, (uintptr_t)memory / page_size * 8) != pages * 8)
		err(1, "pagemap");
	close(fd);
	for (size_t i = 0; i < pages; i++)
		frames[i] = frames[i] >> 63 ? frames[i] % (1ULL << PFN_BITS) : 0;
}

static void access_at_random(uint64_t *words)
{
	clock_t end = clock() + CPU_TIME;
	uint64_t random = 1;

	while (clock() < end) {
		for (int i = 0; i < 100000; i++) {
			random = random * 6364136223846793005ULL + 1;
			__atomic_fetch_add(words + (random >> 33) % NR_WORDS, 1, __ATOMIC_RELAXED);
		}
	}
}

static void run(const char *kind, int flags, int fd, int advice)
{
	static uint64_t before[MAX_PAGES], after[MAX_PAGES];
	char *space = map(NULL, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	char *memory = space + (-(uintptr_t)space) % SIZE;

	map(memory, SIZE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, fd);
	madvise(memory, SIZE, advice);
	/* Populated by the kernel, so no sample is taken of a page that is not there yet. */
	if (mlock(memory, SIZE))
		err(1, "mlock");

	read_frames(memory, before);
	access_at_random((uint64_t *)memory);
	read_frames(memory, after);
	map(memory, SIZE, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1);

	for (size_t i = 0; i < SIZE / page_size; i++) {
		if (before[i] && before[i] == after[i])
			fprintf(truth, "%s %p %#llx\n", kind, memory + i * page_size,
				(unsigned long long)before[i] * page_size);
	}
}

int main(int argc, char **argv)
{
	int fd = memfd_create("known_frames", 0);

	page_size = getpagesize();
	truth = fopen(argv[1], "w");
	if (!truth || ftruncate(fd, SIZE))
		err(1, "setup");

	run("anonymous", MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_NOHUGEPAGE);
	run("huge", MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_HUGEPAGE);
	run("shared", MAP_SHARED, fd, MADV_NORMAL);
	run("copied", MAP_PRIVATE, fd, MADV_NORMAL);
	return fclose(truth);
}
