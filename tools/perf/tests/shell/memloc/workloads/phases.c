// SPDX-License-Identifier: GPL-2.0
/*
 * phases KIND[+KIND...]:SECONDS ...
 *
 * Runs each argument as a phase of that much CPU time, and prints when it ends by the wall
 * clock. The kinds of one phase take turns. With THREADS in the environment each has a thread.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <sys/mman.h>

#define WORDS		(16L << 20)
#define MAX_KINDS	8
#define noinline	__attribute__((noipa))

static long *table, *other;
static _Atomic long sink;
static double deadline;

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static unsigned long next(unsigned long x)
{
	return x * 6364136223846793005UL + 1442695040888963407UL;
}

static noinline void arithmetic(void)
{
	unsigned long x = sink | 1;

	for (int i = 0; i < 1000000; i++) {
		x ^= x << 13;
		x ^= x >> 7;
		x ^= x << 17;
	}
	sink = x;
}

static noinline void search(long words, int count)
{
	static __thread unsigned long state;
	unsigned long x = state;

	while (count--)
		x = next(x) + table[x >> 20 & (words - 1)];
	state = x;
}

/* These two differ only in how much of the table they use. */
static void near(void)
{
	search(4096, 500000);
}

static void far(void)
{
	search(WORDS, 20000);
}

static noinline void sweep(void)
{
	long sum = 0;

	for (long i = 0; i < WORDS; i += 4)
		sum += other[i];
	sink = sum;
}

/* It uses the first quarter of a table of its own. */
static noinline void sparse(void)
{
	static long *words;
	static unsigned long x;

	if (!words) {
		words = mmap(NULL, 4 * WORDS * sizeof(long), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		memset(words, 1, WORDS * sizeof(long));
	}
	for (int i = 0; i < 20000; i++)
		x = next(x) + words[x >> 20 & (WORDS - 1)];
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static noinline void sort(void)
{
	long keys[16384] = { sink };

	for (int i = 1; i < 16384; i++)
		keys[i] = next(keys[i - 1]);
	qsort(keys, 16384, sizeof(*keys), compare);
	sink = keys[0];
}

static noinline void faults(void)
{
	char *pages = mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < 1 << 20; i += 4096)
		pages[i] = 1;
	munmap(pages, 1 << 20);
}

static const struct kind {
	const char	*name;
	void		(*step)(void);
} kinds[] = {
	{ "arithmetic", arithmetic }, { "near", near }, { "far", far }, { "sweep", sweep },
	{ "sort", sort }, { "faults", faults }, { "sparse", sparse }, {}
};

static void *repeat(void *arg)
{
	const struct kind *kind = arg;

	while (now(CLOCK_PROCESS_CPUTIME_ID) < deadline)
		kind->step();
	return NULL;
}

static void run_phase(char *text)
{
	const struct kind *chosen[MAX_KINDS];
	pthread_t threads[MAX_KINDS];
	char *names = strsep(&text, ":"), *name;
	int nr = 0;

	while (nr < MAX_KINDS && (name = strsep(&names, "+"))) {
		for (chosen[nr] = kinds; strcmp(chosen[nr]->name, name); chosen[nr]++)
			;
		nr++;
	}
	deadline = now(CLOCK_PROCESS_CPUTIME_ID) + atof(text);
	for (int i = 0; getenv("THREADS") && i < nr; i++)
		pthread_create(&threads[i], NULL, repeat, (void *)chosen[i]);
	for (int i = 0; getenv("THREADS") && i < nr; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; now(CLOCK_PROCESS_CPUTIME_ID) < deadline; i++)
		chosen[i % nr]->step();
}

static long *map_table(void)
{
	return mmap(NULL, WORDS * sizeof(long), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

/* The first line is for the start-up. */
int main(int argc, char **argv)
{
	double start = now(CLOCK_MONOTONIC);

	table = map_table();
	other = map_table();
	for (int i = 0; i < argc; i++) {
		if (i)
			run_phase(argv[i]);
		printf("%f\n", now(CLOCK_MONOTONIC) - start);
	}
	return 0;
}
