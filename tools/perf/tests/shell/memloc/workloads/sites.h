/* SPDX-License-Identifier: GPL-2.0 */
/* Heap blocks whose sites are known: what make_X() allocates, only use_X() accesses. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* gcc would also merge functions that are alike. */
#ifdef __clang__
#define APART		__attribute_noinline__
#else
#define APART		__attribute__((noipa))
#endif

#define SIZE		256
#define PAGE		4096
#define ANONYMOUS	(MAP_PRIVATE | MAP_ANONYMOUS)
#define RW		(PROT_READ | PROT_WRITE)

/* The empty statement keeps the call from becoming a jump, which would leave no frame. */
#define SITE(name, call)							\
	APART void *make_##name(void *old, size_t size)				\
	{									\
		void *block = call;						\
										\
		asm volatile("" : "+r"(block));					\
		return block;							\
	}									\
										\
	APART void use_##name(long *block, size_t size, int passes)		\
	{									\
		while (passes--) {						\
			for (size_t i = 0; i < size / sizeof(long); i++)	\
				asm volatile("incq %0" : "+m"(block[i]));	\
		}								\
	}

static double duration;

static APART void *xmalloc(size_t size)
{
	void *block = malloc(size);

	if (!block)
		abort();
	return block;
}

static void *xmemalign(size_t size)
{
	void *block;

	return posix_memalign(&block, 64, size) ? NULL : block;
}

SITE(first, xmalloc(size))
SITE(second, xmalloc(size))
SITE(third, xmalloc(size))
SITE(odd, malloc(size))
SITE(even, malloc(size))
SITE(cleared, calloc(1, size))
SITE(posix, xmemalign(size))
SITE(c11, aligned_alloc(64, size))
SITE(sent, malloc(size))
SITE(local, malloc(size))
SITE(small, malloc(size))
SITE(grown, realloc(old, size))
SITE(parents, malloc(size))
SITE(later, malloc(size))
SITE(mapped, mmap(NULL, size, RW, ANONYMOUS, -1, 0))
SITE(inset, mmap(old, size, RW, ANONYMOUS | MAP_FIXED, -1, 0))
SITE(moved, mremap(old, 4 * PAGE, size, MREMAP_MAYMOVE))
SITE(kept, malloc(size))
SITE(elsewhere, malloc(size))
SITE(early, malloc(size))
SITE(late, malloc(size))
SITE(handed, malloc(size))
SITE(table, realloc(old, size))
SITE(left, malloc(size))
SITE(right, malloc(size))

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void repeat(void step(void *), void *arg)
{
	for (double end = cpu_seconds() + duration; cpu_seconds() < end;) {
		for (int i = 0; i < 64; i++)
			step(arg);
	}
}

static void use_neighbours(void *arg)
{
	long **blocks = arg;

	for (int i = 0; i < 300; i += 3) {
		use_first(blocks[i], SIZE, 1);
		use_second(blocks[i + 1], SIZE, 2);
		use_third(blocks[i + 2], SIZE, 4);
	}
}

static void interleaved(void)
{
	long *blocks[300];

	for (int i = 0; i < 300; i += 3) {
		blocks[i] = make_first(NULL, SIZE);
		blocks[i + 1] = make_second(NULL, SIZE);
		blocks[i + 2] = make_third(NULL, SIZE);
	}
	repeat(use_neighbours, blocks);
}

#define USE_ONCE(name)	do {				\
	long *block = make_##name(NULL, SIZE);		\
							\
	use_##name(block, SIZE, 8);			\
	free(block);					\
} while (0)

static void reuse_once(void *arg)
{
	USE_ONCE(odd);
	USE_ONCE(even);
	USE_ONCE(cleared);
	USE_ONCE(posix);
	USE_ONCE(c11);
}

static void reused(void)
{
	repeat(reuse_once, NULL);
}

/* Each thread frees what the other one has left here, and then gets the address back. */
static void swap_once(void *arg)
{
	static long *shelf[16];
	long *block = make_sent(NULL, SIZE);

	block = __atomic_exchange_n(&shelf[++*(unsigned int *)arg % 16], block, __ATOMIC_ACQ_REL);
	if (block)
		use_sent(block, SIZE, 8);
	free(block);
	USE_ONCE(local);
}

static void *swap_blocks(void *arg)
{
	repeat(swap_once, &(unsigned int){ 0 });
	return NULL;
}

static void threads(void)
{
	pthread_t other;

	pthread_create(&other, NULL, swap_blocks, NULL);
	swap_blocks(NULL);
	pthread_join(other, NULL);
}

static APART void churn(long count)
{
	while (count--)
		free(make_odd(NULL, SIZE));
}

#define SCENARIO(name)	{ #name, name }

struct scenario {
	const char	*name;
	void		(*run)(void);
};

/* Each program has its own, with an empty one at the end. */
extern const struct scenario scenarios[];

int main(int argc, char **argv)
{
	duration = atof(argv[1]) / 1000;
	for (int i = 2; i < argc; i++) {
		for (const struct scenario *each = scenarios; each->name; each++) {
			if (!strcmp(argv[i], each->name))
				each->run();
		}
	}
	puts("done");
	return 7;
}
