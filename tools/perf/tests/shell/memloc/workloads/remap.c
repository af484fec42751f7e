// SPDX-License-Identifier: GPL-2.0
/*
 * usage: remap grow|cover|late|part|random
 *
 * grow:  works on a buffer that realloc() keeps growing.
 * cover: moves the file "moved" over the file "covered", and works on it there.
 * late:  does so after some work, among so many mappings that /proc is slow to read.
 * part:  moves the second half of "moved" away, and works on its first page.
 * random: resizes and moves blocks in all ways, and prints each range that it gains so.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define SIZE	0x100000

static void work(long *words, size_t size, int milliseconds)
{
	clock_t until = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
	size_t at = 0;

	while (clock() < until) {
		for (int i = 0; i < 50000; i++, at += 4099)
			__atomic_fetch_add(&words[at & (size / sizeof(*words) - 1)], 1,
					   __ATOMIC_SEQ_CST);
	}
}

static char *map_file(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT, 0644);

	if (ftruncate(fd, SIZE))
		exit(1);
	return mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* This call fails. The next covers as much as it adds. */
static void remap_across_a_hole(void)
{
	int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
	char *start = mmap(NULL, 6 * SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	munmap(start + SIZE, 4 * SIZE);
	prctl(PR_SET_NAME, "remapping");
	if (mremap(start, 2 * SIZE, 3 * SIZE, flags, start + 2 * SIZE) != MAP_FAILED)
		exit(1);
	start = mremap(start, SIZE, 2 * SIZE, flags, start + 4 * SIZE);
	prctl(PR_SET_NAME, "mapping");
	printf("%lu %lu\n", (size_t)start, (size_t)start + 2 * SIZE);
}

/* These fail, and would not have changed the number of pages by succeeding. */
static void fail_to_move(void)
{
	int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
	char *start = mmap(NULL, 8 * SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	munmap(start + SIZE, SIZE);
	munmap(start + 6 * SIZE, 2 * SIZE);
	prctl(PR_SET_NAME, "remapping");
	if (mremap(start, 0, SIZE, flags, start + 3 * SIZE) != MAP_FAILED ||
	    mremap(start + SIZE, 2 * SIZE, 2 * SIZE, flags, start + 6 * SIZE) != MAP_FAILED ||
	    mremap(start, 2 * SIZE, 4 * SIZE, flags, start + 4 * SIZE) != MAP_FAILED)
		exit(1);
	prctl(PR_SET_NAME, "mapping");
}

/* Untouched blocks merge with their neighbours, and large ones may be aligned. */
static void remap_at_random(void)
{
	static const int ways[] = { 0, MREMAP_MAYMOVE, MREMAP_MAYMOVE | MREMAP_FIXED,
				    MREMAP_MAYMOVE | MREMAP_DONTUNMAP };
	struct block { char *start; size_t size; } blocks[16] = {};
	int file = open("moved", O_RDWR | O_CREAT, 0644);

	if (ftruncate(file, SIZE))
		exit(1);
	remap_across_a_hole();
	fail_to_move();
	for (int i = 0; i < 600; i++) {
		size_t size = (1 + random() % 4) * (random() % 2 ? 4096 : SIZE);
		struct block *block = &blocks[random() % 16];
		int flags = ways[random() % 4];
		char *start, *wanted = NULL;

		if (!block->start || (flags & MREMAP_FIXED))
			wanted = mmap(NULL, size, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (!block->start) {
			if (random() % 2)
				mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
				     file, random() % 3 * 4096);
			*block = (struct block){ wanted, size };
			continue;
		}
		if (!(random() % 8))
			*block->start = 1;
		size = flags & MREMAP_DONTUNMAP ? block->size : size;
		/* This tells the records of mmap() from those of mremap(). */
		prctl(PR_SET_NAME, "remapping");
		start = mremap(block->start, block->size, size, flags, wanted);
		prctl(PR_SET_NAME, "mapping");
		if (start == MAP_FAILED)
			continue;
		if (start != block->start || size > block->size)
			printf("%lu %lu\n", (size_t)start, (size_t)start + size);
		*block = (struct block){ start, size };
	}
}

int main(int argc, char **argv)
{
	int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
	char *covered, *moved;
	long *buffer = NULL;

	if (argc > 1 && !strcmp(argv[1], "random")) {
		remap_at_random();
		return 0;
	}
	if (argc > 1 && !strcmp(argv[1], "grow")) {
		for (size_t size = SIZE / 4; size <= 32 * SIZE; size *= 2) {
			buffer = realloc(buffer, size);
			work(buffer, size, 60);
		}
		return 0;
	}

	covered = map_file("covered");
	moved = map_file("moved");
	if (argc > 1 && !strcmp(argv[1], "cover")) {
		work(mremap(moved, SIZE, SIZE, flags, covered), SIZE, 400);
	} else if (argc > 1 && !strcmp(argv[1], "late")) {
		/* Neighbours with one protection would merge. */
		for (int i = 0; i < 3000; i++)
			mmap(NULL, 4096, PROT_READ | (i % 2 ? PROT_WRITE : 0),
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		work((long *)moved, SIZE, 150);
		work(mremap(moved, SIZE, SIZE, flags, covered), SIZE, 600);
	} else {
		work(mremap(moved + SIZE / 2, SIZE / 2, SIZE / 2, flags, covered), 4096, 200);
	}
	return 0;
}
