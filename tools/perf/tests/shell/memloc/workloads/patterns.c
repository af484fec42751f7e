// SPDX-License-Identifier: GPL-2.0
/*
 * usage: patterns PATTERN SECONDS [THREADS]
 *
 * Spends a quarter of its time on the object "small" and the rest on "large".
 * Apart from the copies, each pattern touches one word of each cache line. It
 * saves that truth as truth.json. Each object's pagemap goes to NAME.before,
 * and to NAME.after.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>

#define ROUNDS		8
#define BURST		100000
#define COPY_BYTES	0x400000

struct line {
	char before[24];
	union {
		uint64_t word;
		struct line *next;
	};
	char after[32];
};

struct object {
	const char *name;
	size_t count;		/* of lines: a power of two */
	int share;		/* in quarters */
	struct line *lines;
	double seconds;
};

static struct object objects[] = { { "small", 1 << 18, 1 }, { "large", 1 << 19, 3 } };
static uint64_t (*pattern)(struct line *lines, size_t mask, uint64_t *cursor);
static double seconds;

static uint64_t next_random(uint64_t x)
{
	return x * 6364136223846793005 + 1442695040888963407;
}

static uint64_t gather(struct line *lines, size_t mask, uint64_t *cursor)
{
	uint64_t x = *cursor, sum = 0;

	for (int i = 0; i < BURST; i++) {
		x = next_random(x);
		sum += lines[(x >> 33) & mask].word;
	}
	*cursor = x;
	return sum;
}

static uint64_t stream(struct line *lines, size_t mask, uint64_t *cursor)
{
	uint64_t sum = 0;

	for (size_t i = 0; i <= mask; i++)
		sum += lines[i].word;
	return sum;
}

static uint64_t chase(struct line *lines, size_t mask, uint64_t *cursor)
{
	struct line *line = &lines[*cursor];

	for (int i = 0; i < BURST / 10; i++)
		line = line->next;
	*cursor = line - lines;
	return *cursor;
}

static uint64_t atomics(struct line *lines, size_t mask, uint64_t *cursor)
{
	uint64_t x = *cursor;

	for (int i = 0; i < BURST; i++) {
		x = next_random(x);
		__atomic_fetch_add(&lines[(x >> 33) & mask].word, 1, __ATOMIC_SEQ_CST);
	}
	*cursor = x;
	return x;
}

/* From the lower half of the object to the upper half. */
static uint64_t copy(struct line *lines, size_t mask, uint64_t *cursor)
{
	size_t half = (mask + 1) / 2, at = *cursor % half;

	memcpy(&lines[half + at], &lines[at], COPY_BYTES);
	*cursor += COPY_BYTES / sizeof(*lines);
	return at;
}

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void create(struct object *object)
{
	size_t size = object->count * sizeof(struct line), at = 0;
	int fd = memfd_create(object->name, 0);

	if (ftruncate(fd, size))
		exit(1);
	object->lines = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);

	/* Modulo a power of two, this generator visits every line in one cycle. */
	for (size_t i = 0; i < object->count; i++) {
		size_t next = next_random(at) & (object->count - 1);

		object->lines[at].next = &object->lines[next];
		at = next;
	}
}

static void save_pagemap(const struct object *object, const char *when)
{
	size_t size = object->count * sizeof(struct line) / 4096 * 8;
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	char *entries = malloc(size), name[32];

	snprintf(name, sizeof(name), "%s.%s", object->name, when);
	if (pread(pagemap, entries, size, (uintptr_t)object->lines / 4096 * 8) != size ||
	    write(creat(name, 0644), entries, size) != size)
		exit(1);
}

static int save_truth(double start, double end)
{
	FILE *truth = fopen("truth.json", "w");

	fprintf(truth, "{\"start\": %f, \"end\": %f, \"objects\": {", start, end);
	for (int i = 0; i < 2; i++) {
		save_pagemap(&objects[i], "after");
		fprintf(truth, "%s\"%s\": {\"start\": %zu, \"size\": %zu, \"seconds\": %f}",
			i ? ", " : "", objects[i].name, (size_t)objects[i].lines,
			objects[i].count * sizeof(struct line), objects[i].seconds);
	}
	fprintf(truth, "}}\n");
	return fclose(truth);
}

static void *work(void *keeps_time)
{
	uint64_t cursors[2] = {};

	for (int turn = 0; turn < 2 * ROUNDS; turn++) {
		struct object *object = &objects[turn % 2];
		double start = now(CLOCK_THREAD_CPUTIME_ID), spent;

		do {
			pattern(object->lines, object->count - 1, &cursors[turn % 2]);
			spent = now(CLOCK_THREAD_CPUTIME_ID) - start;
		} while (spent < seconds / ROUNDS * object->share / 4);
		if (keeps_time)
			object->seconds += spent;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		typeof(pattern) run;
	} patterns[] = {
		{ "gather", gather }, { "stream", stream }, { "chase", chase },
		{ "atomics", atomics }, { "memcpy", copy },
	};
	int threads = argc > 3 ? atoi(argv[3]) : 1;
	pthread_t others[threads];
	double start, end;

	for (size_t i = 0; argc > 2 && i < sizeof(patterns) / sizeof(*patterns); i++) {
		if (!strcmp(argv[1], patterns[i].name))
			pattern = patterns[i].run;
	}
	if (!pattern)
		return 2;
	seconds = atof(argv[2]);
	for (int i = 0; i < 2; i++) {
		create(&objects[i]);
		save_pagemap(&objects[i], "before");
	}

	start = now(CLOCK_MONOTONIC);
	for (int i = 1; i < threads; i++)
		pthread_create(&others[i], NULL, work, NULL);
	work(objects);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	end = now(CLOCK_MONOTONIC);
	return save_truth(start, end);
}
