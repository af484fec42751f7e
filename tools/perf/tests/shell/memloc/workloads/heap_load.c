// SPDX-License-Identifier: GPL-2.0
/*
 * Loads for the benchmark of --heap. Each says how long it took.
 * usage: heap_load pairs COUNT | keep COUNT | time COMMAND...
 */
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

int main(int argc, char **argv)
{
	double start = seconds();
	int status = 0;

	if (!strcmp(argv[1], "pairs"))
		pairs(atol(argv[2]));
	else if (!strcmp(argv[1], "keep"))
		keep(atol(argv[2]));
	else if (fork())
		wait(&status);
	else
		return execvp(argv[2], argv + 2);
	fprintf(stderr, "took %f\n", seconds() - start);
	return !!status;
}
