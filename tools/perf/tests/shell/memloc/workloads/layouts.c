// SPDX-License-Identifier: GPL-2.0
/*
 * usage: layouts PROBLEM ROUNDS
 *
 * Each problem is a struct with one flaw in its layout. With -DFIXED, each is
 * changed as perf mem report --layout advises. The time of the loop is printed.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define APART	__attribute_noinline__
#define COUNT	(1024 * 1024)
#define THREADS	2

#ifdef FIXED
#define OWN_LINE _Alignas(64)
#else
#define OWN_LINE
#endif

/* "reorder": a lookup needs three members, each in a line of its own. */
struct account {
	long id;
#ifdef FIXED
	long balance, limit;
	char name[120], address[112];
#else
	char name[120];
	long balance;
	char address[112];
	long limit;
#endif
};

/* "split": a sweep needs one member. */
struct order {
	long id;
	char customer[48];
#ifndef FIXED
	double price;
#endif
	char notes[64];
};

/* "pad": each thread counts in a member of its own. */
struct stats {
	atomic_long hits;

	OWN_LINE atomic_long misses;
};

/* "align": each thread counts in an object of its own. */
struct worker {
	OWN_LINE atomic_long done;
	long id;
};

/* "tally": all threads count in both members, which no padding helps. */
struct tally {
	atomic_long count, sum;
};

/* "borrow": the code that counts is given only a pointer to a long. */
struct book {
	char title[24];
	long loans, pages;
};

struct book bestseller;
long rounds, sink;
struct timespec start;

static void *allocate(size_t size)
{
	return memset(aligned_alloc(64, size), 1, size);
}

APART void reorder(const struct account *accounts)
{
	unsigned int i = 0;
	long sum = 0;

	for (long n = rounds * COUNT; n; n--) {
		const struct account *account = &accounts[i % (COUNT / 2)];

		sum += account->id + account->balance * account->limit;
		i = i * 1664525 + 1013904223;
	}
	sink = sum;
}

APART void split(const struct order *orders, const double *prices)
{
	double sum = 0;

	for (long n = rounds; n; n--) {
		for (int i = 0; i < COUNT; i++)
#ifdef FIXED
			sum += prices[i];
#else
			sum += orders[i].price;
#endif
	}
	sink = sum;
}

static void *count_hits(void *argument)
{
	struct stats *stats = argument;

	for (long n = rounds * COUNT; n; n--)
		stats->hits++;
	return NULL;
}

static void *count_misses(void *argument)
{
	struct stats *stats = argument;

	for (long n = rounds * COUNT; n; n--)
		stats->misses++;
	return NULL;
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (long n = rounds * COUNT; n; n--)
		worker->done += 2;
	return NULL;
}

static void *add_up(void *argument)
{
	struct tally *tally = argument;

	for (long n = rounds * COUNT; n; n--) {
		tally->count++;
		tally->sum += n;
	}
	return NULL;
}

APART void bump(long *counter)
{
	for (int i = 0; i < 256; i++)
		__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

static APART void *checked_malloc(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		abort();
	return memory;
}

static APART void borrow(void)
{
	struct book *books = checked_malloc(64 * sizeof(*books));

	for (long n = rounds * COUNT / 512; n; n--) {
		bump(&books[n % 64].loans);
		bump(&bestseller.pages);
	}
}

/* The threads get a CPU each, so that they really run side by side. */
static void side_by_side(void *(*first)(void *), void *a, void *(*second)(void *), void *b)
{
	pthread_t threads[THREADS];
	cpu_set_t allowed, one;
	pthread_attr_t attr;
	int cpu = -1;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int i = 0; i < THREADS; i++) {
		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &allowed));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		pthread_attr_init(&attr);
		pthread_attr_setaffinity_np(&attr, sizeof(one), &one);
		pthread_create(&threads[i], &attr, i ? second : first, i ? b : a);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	const char *problem = argv[1];
	size_t size = !strcmp(problem, "reorder") || !strcmp(problem, "split") ? COUNT * 128L : 128;
	void *memory = allocate(size);
	double *prices = allocate(size > COUNT ? COUNT * sizeof(double) : 64);
	struct timespec end;

	rounds = atol(argv[2]);
	clock_gettime(CLOCK_MONOTONIC, &start);
	if (!strcmp(problem, "reorder"))
		reorder(memory);
	else if (!strcmp(problem, "split"))
		split(memory, prices);
	else if (!strcmp(problem, "pad"))
		side_by_side(count_hits, memory, count_misses, memory);
	else if (!strcmp(problem, "align"))
		side_by_side(work, memory, work, memory + sizeof(struct worker));
	else if (!strcmp(problem, "tally"))
		side_by_side(add_up, memory, add_up, memory);
	else
		borrow();
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9);
	return 0;
}
