// SPDX-License-Identifier: GPL-2.0
/*
 * Loads for measuring --heap. Each says how long it took.
 * usage: heap_load pairs|threaded|keep|scattered|packed COUNT | time COMMAND...
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/wait.h>

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void pairs(long count)
{
	while (count--) {
		void *block = malloc(16 + count % 64);

		asm volatile("" : "+r"(block));
		free(block);
	}
}

static void *pairs_in_thread(void *count)
{
	pairs((long)count);
	return NULL;
}

/* Makes a list, and walks it so that its site has samples. */
static void keep(long count)
{
	void **list = NULL;

	while (count--) {
		void **node = malloc(sizeof(*node));

		*node = list;
		list = node;
	}
	for (; list; list = *list)
		asm volatile("");
}

/* Visits small records in an order of their own, which is their memory's only if @packed. */
static double visit(long count, int packed)
{
	struct record { long fields[6]; } **order = calloc(count, sizeof(*order));
	struct record *array = packed ? calloc(count, sizeof(*array)) : NULL;
	double start;

	for (long i = 0; i < count; i++) {
		long place = packed ? i : random() % (i + 1);

		order[i] = order[place];
		order[place] = packed ? &array[i] : calloc(1, sizeof(*array));
	}
	start = seconds();
	for (int pass = 0; pass < 20; pass++) {
		for (long i = 0; i < count; i++)
			asm volatile("incq %0" : "+m"(order[i]->fields[2]));
	}
	return start;
}

int main(int argc, char **argv)
{
	double start = seconds();
	pthread_t thread;
	int status = 0;

	if (!strcmp(argv[1], "pairs"))
		pairs(atol(argv[2]));
	else if (!strcmp(argv[1], "threaded"))
		status = pthread_create(&thread, NULL, pairs_in_thread, (void *)atol(argv[2])) ?:
			 pthread_join(thread, NULL);
	else if (!strcmp(argv[1], "keep"))
		keep(atol(argv[2]));
	else if (!strcmp(argv[1], "scattered") || !strcmp(argv[1], "packed"))
		start = visit(atol(argv[2]), argv[1][0] == 'p');
	else if (fork())
		wait(&status);
	else
		return execvp(argv[2], argv + 2);
	fprintf(stderr, "took %f\n", seconds() - start);
	return !!status;
}
