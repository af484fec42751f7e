// SPDX-License-Identifier: GPL-2.0
/*
 * usage: allocations SCENARIO [LIBRARY]
 *
 * Gets and frees memory as programs do. Writing to a page faults exactly once.
 *
 * reuse:    three blocks in turn, of 100, 100 and 200 pages, each freed before the next.
 * vector:   a buffer that doubles from 64 to 1024 pages, by copying.
 * realloc:  two buffers that realloc() grows in turn, to 300 and 500 pages.
 * race:     two buffers that realloc() moves every few milliseconds, and that
 *           use_first() and use_second() work on.
 * takeover: use_first() works on a block, which is freed. Its lower neighbour then grows
 *           over half of it, and use_second() works there.
 * fork:     a child writes 20 pages that it adds to its parent's heap.
 * threads:  two threads write 40 and 80 pages of their stacks.
 * attach:   prints a line and waits for one. Then two threads do the same, and the
 *           first writes 11 pages of LIBRARY's .bss and 23 of a block just above it.
 * unguarded: prints a line and waits for one, with three idle threads whose stacks have
 *           no guard mapping. Then the first thread writes 21, 22 and 23 pages of those.
 *
 * With -DLIBRARY, this file is that library.
 */
#include <dlfcn.h>
#include <err.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define PAGE		4096L
#define BSS_PAGES	1000

#ifdef LIBRARY
_Alignas(PAGE) char table[BSS_PAGES * PAGE];
#else
static pthread_barrier_t together;

static void touch(void *memory, long from, long to)
{
	for (long page = from; page < to; page++)
		__atomic_store_n((char *)memory + page * PAGE, 1, __ATOMIC_RELAXED);
}

/* With its header, the block fills whole pages. */
static void *grow(void *block, long pages)
{
	block = realloc(block, pages * PAGE - 64);
	if (!block)
		err(1, "realloc");
	return block;
}

static void reuse(void)
{
	for (int i = 0; i < 3; i++) {
		long pages = i < 2 ? 100 : 200;
		void *block = grow(NULL, pages);

		touch(block, 0, pages);
		free(block);
	}
}

static void vector(void)
{
	void *old = NULL;

	for (long pages = 64; pages <= 1024; pages *= 2) {
		void *block = grow(NULL, pages);

		touch(block, 0, pages);
		free(old);
		old = block;
	}
}

static void grow_two(void)
{
	void *first = NULL, *second = NULL;

	for (int i = 0; i < 5; i++) {
		first = grow(first, 60 * (i + 1));
		touch(first, 60 * i, 60 * (i + 1));
		second = grow(second, 100 * (i + 1));
		touch(second, 100 * i, 100 * (i + 1));
	}
}

#define DEFINE_USE(name, step)							\
	__attribute__((noipa)) static void name(long *words, long pages)		\
	{									\
		for (long i = 0; i < 200000; i++)				\
			__atomic_fetch_add(&words[i * (step) % (pages * 500)], 1,	\
					   __ATOMIC_SEQ_CST);			\
	}

DEFINE_USE(use_first, 4099)
DEFINE_USE(use_second, 4111)

static void race(void)
{
	void *first = NULL, *second = NULL;

	for (long pages = 64; pages <= 64 * 64; pages += 64) {
		first = grow(first, pages);
		use_first(first, pages);
		second = grow(second, pages);
		use_second(second, pages);
	}
}

static void takeover(void)
{
	const int rw = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *second = mmap(NULL, 300 * PAGE, PROT_NONE, flags, -1, 0);
	char *first = second + 100 * PAGE;

	munmap(second, 300 * PAGE);
	if (mmap(first, 200 * PAGE, rw, flags, -1, 0) != first ||
	    mmap(second, 100 * PAGE, rw, flags, -1, 0) != second)
		errx(1, "the blocks are no neighbours");
	for (int i = 0; i < 40; i++)
		use_first((long *)first, 200);
	munmap(first, 200 * PAGE);
	if (mremap(second, 100 * PAGE, 200 * PAGE, 0) != second)
		err(1, "mremap");
	for (int i = 0; i < 80; i++)
		use_second((long *)second, 200);
}

static void in_child(void)
{
	touch(grow(NULL, 4), 0, 4);
	if (!fork()) {
		touch(sbrk(20 * PAGE), 0, 20);
		_exit(0);
	}
	wait(NULL);
}

static void *use_stack(void *pages)
{
	char array[100 * PAGE];

	pthread_barrier_wait(&together);
	touch(array, 0, (long)pages);
	pthread_barrier_wait(&together);
	return NULL;
}

static void start_threads(void)
{
	pthread_t thread;

	pthread_barrier_init(&together, NULL, 3);
	for (long pages = 40; pages <= 80; pages += 40) {
		if (pthread_create(&thread, NULL, use_stack, (void *)pages))
			errx(1, "no thread");
	}
}

static void run_threads(void)
{
	pthread_barrier_wait(&together);
	pthread_barrier_wait(&together);
}

static void *stay(void *pages)
{
	use_stack(pages);
	pause();
	return NULL;
}

static void pause_for_line(void)
{
	char line;

	if (write(1, "\n", 1) != 1 || read(0, &line, 1) < 0)
		err(1, "no pipe");
}

static void attach(const char *library)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *above = mmap(NULL, 5000 * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
	char *table = dlsym(dlopen(library, RTLD_NOW), "table");
	char *block = table + BSS_PAGES * PAGE;
	pthread_t thread;

	/* The loader may have left a gap, to align the library. */
	if (!table || block > above ||
	    (block < above && mmap(block, above - block, PROT_READ | PROT_WRITE,
				   flags | MAP_FIXED_NOREPLACE, -1, 0) != block))
		errx(1, "the library is not below the block");
	pthread_barrier_init(&together, NULL, 3);
	for (long pages = 40; pages <= 80; pages += 40)
		pthread_create(&thread, NULL, stay, (void *)pages);

	pause_for_line();
	run_threads();
	touch(table, BSS_PAGES - 11, BSS_PAGES);
	touch(block, 0, 23);
	pause_for_line();
}

static void *lend_stack(void *where)
{
	char array[24 * PAGE];

	*(char **)where = array;
	pthread_barrier_wait(&together);
	pause();
	return NULL;
}

static void unguarded(void)
{
	char *arrays[3];
	pthread_attr_t attr;
	pthread_t thread;

	pthread_barrier_init(&together, NULL, 4);
	pthread_attr_init(&attr);
	pthread_attr_setguardsize(&attr, 0);
	pthread_attr_setstacksize(&attr, 64 * PAGE);
	for (int i = 0; i < 3; i++)
		pthread_create(&thread, &attr, lend_stack, &arrays[i]);
	pthread_barrier_wait(&together);

	pause_for_line();
	for (int i = 0; i < 3; i++)
		touch(arrays[i], 1, 22 + i);
	pause_for_line();
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "";

	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	mallopt(M_MMAP_THRESHOLD, 32 * PAGE);
	mallopt(M_TOP_PAD, 0);
	if (!strcmp(scenario, "reuse")) {
		reuse();
	} else if (!strcmp(scenario, "vector")) {
		vector();
	} else if (!strcmp(scenario, "realloc")) {
		grow_two();
	} else if (!strcmp(scenario, "race")) {
		race();
	} else if (!strcmp(scenario, "takeover")) {
		takeover();
	} else if (!strcmp(scenario, "unguarded")) {
		unguarded();
	} else if (!strcmp(scenario, "fork")) {
		in_child();
	} else if (!strcmp(scenario, "threads")) {
		start_threads();
		run_threads();
	} else if (!strcmp(scenario, "attach") && argc > 2) {
		attach(argv[2]);
	} else {
		errx(1, "no such scenario");
	}
	return 0;
}
#endif
