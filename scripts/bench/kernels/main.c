// SPDX-License-Identifier: GPL-2.0
/*
 * usage: kernels [NAME SECONDS KIB...]
 *
 * Runs a kernel on data of each size, in turns, for SECONDS of CPU time each. Prints when
 * that started and ended, by CLOCK_MONOTONIC, and for each size the median nanoseconds
 * of a unit of work. With no arguments, it lists the kernels.
 */
#include <err.h>
#include <stdio.h>
#include <time.h>
#include "kernel.h"

#define TURNS	5

static struct kernel kernels[64];
static int nr_kernels;

void add_kernel(struct kernel kernel)
{
	kernels[nr_kernels++] = kernel;
}

uint64_t next_random(void)
{
	static uint64_t count;

	return mix(mix(++count));
}

uint32_t *permutation(size_t n)
{
	uint32_t *order = calloc(n, sizeof(*order));

	for (size_t i = 0; i < n; i++) {
		size_t j = next_random() % (i + 1);

		order[i] = order[j];
		order[j] = i;
	}
	return order;
}

uint32_t *random_below(size_t n, uint64_t limit)
{
	uint32_t *numbers = malloc(n * sizeof(*numbers));

	for (size_t i = 0; i < n; i++)
		numbers[i] = (next_random() >> 32) * limit >> 32;
	return numbers;
}

double *ones(size_t n)
{
	double *numbers = malloc(n * sizeof(*numbers));

	for (size_t i = 0; i < n; i++)
		numbers[i] = 1;
	return numbers;
}

void noise(struct data *data)
{
	data->a = random_below(data->bytes / 4, 1ULL << 32);
}

void text(struct data *data)
{
	char *at = malloc(data->bytes + 16);

	for (data->a = at; at < (char *)data->a + data->bytes;) {
		uint64_t x = next_random();
		int length = 1 + (x >> 61);

		for (int i = 0; i < length; i++)
			*at++ = (x & 1 ? '0' : 'a') + (x >> (4 * i + 1) & 7);
		*at++ = x >> 40 & 15 ? ' ' : '\n';
	}
	*at = 0;
}

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static double take_turn(const struct kernel *kernel, struct data *data, double seconds)
{
	double start = now(CLOCK_THREAD_CPUTIME_ID), end = now(CLOCK_MONOTONIC) + seconds, work = 0;

	/* The CPU's clock takes a system call, and so is not read after every run. */
	do {
		work += kernel->run(data);
	} while (now(CLOCK_MONOTONIC) < end);
	return 1e9 * (now(CLOCK_THREAD_CPUTIME_ID) - start) / work;
}

static int smallest_first(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void measure(const struct kernel *kernel, double seconds, char **sizes, int nr)
{
	struct data data[nr];
	double ns[nr][TURNS];

	for (int i = 0; i < nr; i++) {
		data[i] = (struct data){ .bytes = atol(sizes[i]) << 10 };
		kernel->prepare(&data[i]);
		kernel->run(&data[i]);
	}
	printf("%.6f", now(CLOCK_MONOTONIC));
	for (int turn = 0; turn < TURNS; turn++) {
		for (int i = 0; i < nr; i++)
			ns[i][turn] = take_turn(kernel, &data[i], seconds / TURNS);
	}
	printf(" %.6f", now(CLOCK_MONOTONIC));
	for (int i = 0; i < nr; i++) {
		qsort(ns[i], TURNS, sizeof(double), smallest_first);
		printf(" %g", ns[i][TURNS / 2]);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	for (const struct kernel *each = kernels; each < kernels + nr_kernels; each++) {
		if (argc < 4) {
			puts(each->name);
		} else if (!strcmp(each->name, argv[1])) {
			measure(each, atof(argv[2]), argv + 3, argc - 3);
			return 0;
		}
	}
	if (argc >= 4)
		errx(2, "there is no kernel %s", argv[1]);
	return 0;
}
