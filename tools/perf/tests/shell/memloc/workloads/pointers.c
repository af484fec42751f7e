// SPDX-License-Identifier: GPL-2.0
/*
 * usage: pointers element|variable|chain SECONDS [replaced|copied|forked]
 *
 * Loops whose loads overwrite their own address registers. They add up the field x
 * of items in a random order. The first line printed has the addresses of two
 * pools of items and of the pointers, and when the loop started.
 *
 * replaced: Another thread keeps turning the pointers to the other pool, a part
 *           at a time, and prints when it began and ended each part.
 * copied:   The same, but the two pools hold the same values.
 * forked:   The loop runs in a child. It fails if a page stops being shared.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/wait.h>

#define ITEMS	0x80000
#define PARTS	32
#define PAGE	4096

struct item {
	struct item *other;
	char before[16];
	int x;
	char after[36];
};

static struct item *pools[2], **pointers;
static int finished;

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Each of these visits all of 0 to ITEMS - 1. Which part holds an item follows from its place. */
static size_t shuffled(size_t i)
{
	size_t part = ITEMS / PARTS;

	return (i * i * 2 + i * 40503) % part * PARTS + i / part;
}

static long element(struct item **items, long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += items[i]->x;
	return sum;
}

static long variable(struct item **items, long count)
{
	long sum = 0;

	for (int i = 0; i < count; i++) {
		struct item *item = items[i];

		sum += item->x;
	}
	return sum;
}

static long chain(struct item **items, long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += items[i]->other->x;
	return sum;
}

static void *turn_pointers(void *unused)
{
	for (long turn = 0; !__atomic_load_n(&finished, __ATOMIC_RELAXED); turn++) {
		size_t first = turn % PARTS * (ITEMS / PARTS);
		struct item *pool = pools[(turn / PARTS + 1) % 2];
		double start = now(CLOCK_MONOTONIC);

		for (size_t i = first; i < first + ITEMS / PARTS; i++)
			__atomic_store_n(&pointers[i], &pool[shuffled(i)], __ATOMIC_RELAXED);
		printf("%.9f %.9f\n", start, now(CLOCK_MONOTONIC));
		usleep(1000);
	}
	return NULL;
}

static int count_private_pages(void)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY), count = 0;
	uint64_t entry;

	for (struct item *item = pools[0]; item < pools[0] + ITEMS; item += PAGE / sizeof(*item)) {
		if (pread(pagemap, &entry, 8, (uintptr_t)item / PAGE * 8) != 8 || entry >> 56 & 1)
			count++;
	}
	return count;
}

int main(int argc, char **argv)
{
	typeof(element) *loop = !strcmp(argv[1], "chain") ? chain :
				!strcmp(argv[1], "variable") ? variable : element;
	const char *twist = argc > 3 ? argv[3] : "";
	int copied = !strcmp(twist, "copied"), forked = !strcmp(twist, "forked"), status;
	int turning = copied || !strcmp(twist, "replaced");
	pthread_t turner;
	double end;

	pointers = malloc(ITEMS * sizeof(*pointers));
	for (int pool = 0; pool <= turning; pool++) {
		pools[pool] = aligned_alloc(PAGE, ITEMS * sizeof(struct item));
		for (size_t i = 0; i < ITEMS; i++) {
			pools[pool][i].other = &pools[pool][shuffled(i)];
			pools[pool][i].x = copied ? i : 2 * i + pool;
		}
	}
	for (size_t i = 0; i < ITEMS; i++)
		pointers[i] = &pools[0][shuffled(i)];
	if (forked && fork())
		return wait(&status) < 0 || status;

	printf("%zu %zu %zu %.9f\n", (size_t)pools[0], (size_t)pools[1], (size_t)pointers,
	       now(CLOCK_MONOTONIC));
	if (turning)
		pthread_create(&turner, NULL, turn_pointers, NULL);
	end = now(CLOCK_THREAD_CPUTIME_ID) + atof(argv[2]);
	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		asm volatile("" : : "r"(loop(pointers, ITEMS)) : "memory");
	__atomic_store_n(&finished, 1, __ATOMIC_RELAXED);
	if (turning)
		pthread_join(turner, NULL);
	return forked && count_private_pages();
}
