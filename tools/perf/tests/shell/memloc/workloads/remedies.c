// SPDX-License-Identifier: GPL-2.0
/*
 * usage: remedies SECONDS AILMENT [cured]
 *
 * Runs a loop that has the AILMENT, or the same work with the remedy that the report
 * gives for it. Prints the nanoseconds for each step of that work, and when it began.
 */
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <linux/mempolicy.h>
#include "two_cpus.h"

#define MB		1048576UL
#define MULTIPLIER	6364136223846793005ULL
#define APART		__attribute__((noipa))

static double seconds;
static bool cured;
static clockid_t timed_by = CLOCK_THREAD_CPUTIME_ID;
static __thread double began;
uint64_t result;

static double seconds_by(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* @round returns how many steps it made. */
static double measure(long (*round)(void *data), void *data)
{
	double start = seconds_by(timed_by), used;
	long steps = 0;

	began = seconds_by(CLOCK_MONOTONIC);
	do {
		steps += round(data);
		used = seconds_by(timed_by) - start;
	} while (used < seconds);
	return 1e9 * used / steps;
}

/* The hole after it keeps it a mapping of its own. */
static void *map(size_t size, int advice)
{
	char *memory = mmap(NULL, size + 4 * MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	memory += -(uintptr_t)memory % (2 * MB);
	if (mprotect(memory, size, PROT_READ | PROT_WRITE))
		err(1, "mprotect");
	madvise(memory, size, advice);
	madvise(memory, size, MADV_POPULATE_WRITE);
	return memory;
}

#define TABLES		8

static uint64_t table_words = 16 * MB / 8;

static APART long look_up(void *data)
{
	uint64_t **tables = data, x = result;

	for (int i = 0; i < 100000; i++) {
		x = x * MULTIPLIER + 1;
		x += tables[x >> 61][x >> 30 & (table_words - 1)];
	}
	result = x;
	return 100000;
}

static double small_pages(void)
{
	uint64_t *tables[TABLES];

	for (int i = 0; i < TABLES; i++)
		tables[i] = map(table_words * 8, cured ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return measure(look_up, tables);
}

static double more_pages(void)
{
	table_words *= 8;
	return small_pages();
}

#define PARTICLES	500000

struct particle {
	double	place[15];
	long	charge;
	double	speed[16];
};

static APART long total_charge(void *data)
{
	const struct particle *particles = data;
	long sum = 0;

	for (int i = 0; i < PARTICLES; i++)
		sum += particles[i].charge;
	result += sum;
	return PARTICLES;
}

static APART long total_of_charges(void *data)
{
	const long *charges = data;
	long sum = 0;

	for (int i = 0; i < PARTICLES; i++)
		sum += charges[i];
	result += sum;
	return PARTICLES;
}

static double stride(void)
{
	if (cured)
		return measure(total_of_charges, map(PARTICLES * sizeof(long), MADV_NORMAL));
	return measure(total_charge, map(PARTICLES * sizeof(struct particle), MADV_NORMAL));
}

#define NODES	2097152
#define WALKS	8

struct node {
	struct node	*next;
	long		payload[7];
};

static APART long walk(void *data)
{
	struct node **walks = data, *node = walks[0];

	for (int i = 0; i < 100000; i++)
		node = node->next;
	walks[0] = node;
	return 100000;
}

static APART long walk_several(void *data)
{
	struct node **walks = data;

	for (int i = 0; i < 100000; i++) {
		for (int j = 0; j < WALKS; j++)
			walks[j] = walks[j]->next;
	}
	return 100000 * WALKS;
}

static double chase_with(long (*round)(void *walks))
{
	struct node *nodes = map(NODES * sizeof(*nodes), MADV_HUGEPAGE), *walks[WALKS];

	for (uint64_t i = 0; i < NODES; i++)
		nodes[i].next = &nodes[(i * MULTIPLIER + 1) % NODES];
	for (int i = 0; i < WALKS; i++)
		walks[i] = &nodes[i * 77777];
	return measure(round, walks);
}

static double chase(void)
{
	return chase_with(cured ? walk_several : walk);
}

#define BUFFER	(48 * MB)

static APART long fill_buffer(void *kept)
{
	long *buffer = kept ?: malloc(BUFFER);

	for (size_t i = 0; i < BUFFER / sizeof(long); i++)
		__atomic_store_n(&buffer[i], i, __ATOMIC_RELAXED);
	if (!kept)
		free(buffer);
	return BUFFER / sizeof(long);
}

static double page_faults(void)
{
	return measure(fill_buffer, cured ? map(BUFFER, MADV_NORMAL) : NULL);
}

#define CHANNELS	24

static size_t channel_words;

static APART long mix(void *data)
{
	long **channels = data;

	for (size_t at = 0; at < channel_words; at++) {
		for (int i = 0; i < CHANNELS; i++)
			__atomic_store_n(&channels[i][at], channels[i][at] + 1, __ATOMIC_RELAXED);
	}
	return channel_words * CHANNELS;
}

static double in_step(size_t words)
{
	long *channels[CHANNELS];

	channel_words = words;
	for (int i = 0; i < CHANNELS; i++)
		channels[i] = map(words * sizeof(long) + 8192, MADV_NORMAL) + (cured ? 192 * i : 0);
	return measure(mix, channels);
}

static double short_arrays(void)
{
	return in_step(4096);
}

static double long_arrays(void)
{
	return in_step(256 << 10);
}

#define ROWS	128

static APART long sum_column(void *data)
{
	long pitch = cured ? 4096 + 64 : 4096, sum = 0;

	for (int i = 0; i < 1000; i++) {
		for (int row = 0; row < ROWS; row++)
			sum += __atomic_load_n((long *)(data + row * pitch), __ATOMIC_RELAXED);
	}
	result += sum;
	return 1000 * ROWS;
}

static double one_set(void)
{
	return measure(sum_column, map(MB, MADV_NORMAL));
}

_Alignas(128) long counts[32];

static APART long count(void *counter)
{
	for (int i = 0; i < 100000; i++)
		__atomic_fetch_add((long *)counter, 1, __ATOMIC_RELAXED);
	return 100000;
}

static long (*counting)(void *counter) = count;

static void *count_too(void *counter)
{
	measure(counting, counter);
	return NULL;
}

static double count_beside(void *other)
{
	pthread_t thread = start_beside(count_too, other);
	double time = measure(counting, &counts[0]);

	pthread_join(thread, NULL);
	return time;
}

static double false_sharing(void)
{
	return count_beside(&counts[cured ? 16 : 1]);
}

static double true_sharing(void)
{
	return count_beside(&counts[cured ? 16 : 0]);
}

/* No binary holds this code, so nothing shows that it uses only 4 bytes. */
static double unknown_widths(void)
{
	static const unsigned char code[] = {
		0xb8, 0xa0, 0x86, 0x01, 0x00,	/*    mov  $100000, %eax */
		0x89, 0xc1,			/*    mov  %eax, %ecx */
		0xf0, 0xff, 0x07,		/* 1: lock incl (%rdi) */
		0xff, 0xc9,			/*    dec  %ecx */
		0x75, 0xf9,			/*    jnz  1b */
		0xc3,				/*    ret */
	};

	counting = memcpy(map(2 * MB, MADV_NORMAL), code, sizeof(code));
	if (mprotect(counting, 2 * MB, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	return count_beside((char *)counts + (cured ? 128 : 4));
}

#define CATALOG_WORDS	(32 * MB / 8)
#define LOOKUPS		200000

static APART void *serve(void *catalog)
{
	uint64_t x = result;

	for (int i = 0; i < LOOKUPS; i++) {
		x = x * MULTIPLIER + 1;
		result += ((uint64_t *)catalog)[(x >> 30) % CATALOG_WORDS];
	}
	return NULL;
}

static long start_worker(void *catalog)
{
	pthread_t thread;

	if (cured) {
		pthread_create(&thread, NULL, serve, catalog);
		pthread_join(thread, NULL);
	} else if (fork()) {
		wait(NULL);
	} else {
		_exit(!!serve(catalog));
	}
	return LOOKUPS;
}

/* Each request gets a worker, which reads a catalog that all share. */
static double shared_memory(void)
{
	void *catalog = mmap(NULL, CATALOG_WORDS * 8, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (catalog == MAP_FAILED)
		err(1, "mmap");
	timed_by = CLOCK_MONOTONIC;
	return measure(start_worker, catalog);
}

/* The list is on node 1 or 0, and the thread stays on CPU 0, which is on node 0. */
static double remote_memory(void)
{
	unsigned long nodes = cured ? 1 : 2, cpus = 1;

	if (sched_setaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus) ||
	    syscall(SYS_set_mempolicy, MPOL_BIND, &nodes, 3))
		err(1, "nodes 0 and 1");
	return chase_with(walk);
}

#define INTERLEAVE	256
#define RECORDS		100000

static APART long read_keys(void *records)
{
	long pitch = 4 * INTERLEAVE + (cured ? 64 : 0);
	uint64_t x = result;

	for (int i = 0; i < RECORDS; i++) {
		x = x * MULTIPLIER + 1;
		result += *(uint64_t *)(records + (x >> 30) % RECORDS * pitch);
	}
	return RECORDS;
}

/* Where 2 or 4 channels take turns every 256 bytes, all keys are on one. */
static double one_channel(void)
{
	return measure(read_keys, map(128 * MB, MADV_HUGEPAGE));
}

int main(int argc, char **argv)
{
	static const struct {
		const char	*name;
		double		(*run)(void);
	} ailments[] = {
		{ "small_pages", small_pages }, { "stride", stride }, { "chase", chase },
		{ "page_faults", page_faults }, { "short_arrays", short_arrays },
		{ "long_arrays", long_arrays }, { "one_set", one_set },
		{ "false_sharing", false_sharing }, { "true_sharing", true_sharing },
		{ "unknown_widths", unknown_widths }, { "shared_memory", shared_memory },
		{ "remote_memory", remote_memory }, { "one_channel", one_channel },
		{ "more_pages", more_pages }, {}
	};

	cured = argc > 3;
	for (int i = 0; argc > 2 && ailments[i].name; i++) {
		double step;

		if (strcmp(argv[2], ailments[i].name))
			continue;
		seconds = atof(argv[1]);
		step = ailments[i].run();
		return printf("%.3f %f\n", step, began) < 0;
	}
	errx(2, "usage: remedies SECONDS AILMENT [cured]");
}
