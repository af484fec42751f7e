// SPDX-License-Identifier: GPL-2.0
/*
 * usage: ladder SECONDS [LOOP KIB OBJECTS WORK]...
 *
 * Runs each LOOP in turn for SECONDS of CPU time, over a table of KIB that is split
 * into OBJECTS mappings, with WORK rounds of arithmetic for each access. Sizes are
 * powers of two. Prints a line for each: when it started and ended, by
 * CLOCK_MONOTONIC, and the nanoseconds of CPU time for each access.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define BATCH		65536
#define LINE_WORDS	8
#define TILE_WORDS	(32 << 10)
#define MULTIPLIER	6364136223846793005ULL

struct table {
	uint64_t	**objects;
	uint64_t	nr_objects, words;	/* words in each object */
	int		work;
	uint64_t	state, at;
	uint64_t	zero;			/* which the compiler cannot know */
};

static inline uint64_t churn(uint64_t x, int work)
{
	for (int i = 0; i < work; i++)
		x = (x ^ x >> 29) * MULTIPLIER;
	return x;
}

/* A loop of BATCH accesses to a[], whose last index is "mask". */
#define LOOP(name, body)						\
static __attribute__((noipa)) void name(struct table *table)		\
{									\
	uint64_t *a = table->objects[0], mask = table->words - 1;	\
	uint64_t x = table->state, at = table->at, sum = 0;		\
	int work = table->work;						\
									\
	for (int i = 0; i < BATCH; i++) {				\
		body;							\
		x = churn(x, work);					\
	}								\
	table->state = x + sum;						\
	table->at = at;							\
}

#define NEXT(x)		((x = x * MULTIPLIER + 1) >> 33)

LOOP(list, ({ at = a[(at + (x & table->zero)) & mask]; x += at; }))
LOOP(dependent, ({ uint64_t index = NEXT(x) & mask; x += a[index]; }))
LOOP(independent, sum += a[NEXT(x) & mask])
LOOP(sequential, sum += a[at++ & mask])
LOOP(strided, sum += a[(at += 4 * LINE_WORDS) & mask])
LOOP(scatter, a[NEXT(x) & mask] = i)
LOOP(update, a[NEXT(x) & mask] += i)
LOOP(fill, a[at++ & mask] = x)

static __attribute__((noipa)) void divide(struct table *table)
{
	double *a = (double *)table->objects[0], x = 1;
	uint64_t at = table->at, mask = table->words - 1;

	for (int i = 0; i < BATCH; i++)
		x /= a[at++ & mask];
	table->state += x;
	table->at = at;
}

/* Dependent reads that go from object to object. */
static __attribute__((noipa)) void hop(struct table *table)
{
	uint64_t x = table->state, objects = table->nr_objects - 1, mask = table->words - 1;

	for (int i = 0; i < BATCH; i++) {
		uint64_t index = NEXT(x);

		x = churn(x + table->objects[(x >> 20) & objects][index & mask], table->work);
	}
	table->state = x;
}

/* Dependent reads that stay long in one part of the table, and then take another. */
static void tiles(struct table *table)
{
	uint64_t *tile = table->objects[0] + (NEXT(table->at) * TILE_WORDS & (table->words - 1));
	struct table part = { &tile, 1, TILE_WORDS, table->work, table->state };

	for (int i = 0; i < 64; i++)
		dependent(&part);
	table->state = part.state;
}

static const struct loop {
	const char	*name;
	void		(*run)(struct table *table);
} loops[] = {
	{ "list", list }, { "dependent", dependent }, { "independent", independent },
	{ "sequential", sequential }, { "strided", strided }, { "scatter", scatter },
	{ "update", update }, { "fill", fill }, { "divide", divide }, { "hop", hop },
	{ "tiles", tiles }, {}
};

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* A hole follows it, so that it is a mapping of its own. */
static uint64_t *new_object(const struct loop *loop, uint64_t words)
{
	uint64_t *a = mmap(NULL, words * 8 + 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE;
	uint64_t lines = words / LINE_WORDS;

	if (a != MAP_FAILED)
		a = mmap(a, words * 8, PROT_READ | PROT_WRITE, flags, -1, 0);
	if (a == MAP_FAILED)
		err(1, "mmap");
	for (uint64_t i = 0; loop->run == list && i < lines; i++)
		a[i * LINE_WORDS] = (i * MULTIPLIER + 1) % lines * LINE_WORDS;
	for (uint64_t i = 0; loop->run == divide && i < words; i++)
		((double *)a)[i] = 1 + i % 7 / 1e12;
	return a;
}

static void climb(const struct loop *loop, struct table *table, double seconds)
{
	double start = now(CLOCK_MONOTONIC), first = now(CLOCK_THREAD_CPUTIME_ID), used;
	double accesses = 0;

	do {
		for (int i = 0; i < 4; i++)
			loop->run(table);
		accesses += 4 * BATCH * (loop->run == tiles ? 64 : 1);
		used = now(CLOCK_THREAD_CPUTIME_ID) - first;
	} while (used < seconds);
	printf("%.6f %.6f %.3f\n", start, now(CLOCK_MONOTONIC), 1e9 * used / accesses);
}

int main(int argc, char **argv)
{
	int nr = (argc - 2) / 4;
	const struct loop *chosen[nr];
	struct table tables[nr];

	for (int i = 0; i < nr; i++) {
		char **words = argv + 2 + 4 * i;
		struct table *table = &tables[i];

		for (chosen[i] = loops; strcmp(chosen[i]->name, words[0]);) {
			if (!(++chosen[i])->name)
				errx(2, "there is no loop %s", words[0]);
		}
		*table = (struct table){ .nr_objects = atol(words[2]), .work = atoi(words[3]) };
		table->words = atol(words[1]) * 1024 / 8 / table->nr_objects;
		table->objects = calloc(table->nr_objects, sizeof(*table->objects));
		for (uint64_t j = 0; j < table->nr_objects; j++)
			table->objects[j] = new_object(chosen[i], table->words);
	}
	for (int i = 0; i < nr; i++)
		climb(chosen[i], &tables[i], atof(argv[1]));
	return 0;
}
