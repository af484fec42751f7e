// SPDX-License-Identifier: GPL-2.0
/*
 * jobs HOW COUNT: does jobs of about 0.1 ms in the way that HOW names, and prints the
 * user and system time that the kernel has charged it and its children.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void *job(void *arg)
{
	unsigned long x = 1;

	for (int i = 0; i < 100000; i++) {
		x = x * 6364136223846793005UL + 1;
		asm volatile("" : "+r"(x));
	}
	return arg;
}

/* Each address waits for a miss. */
static void chase(void)
{
	static unsigned long table[1 << 24], x;

	if (!x)
		memset(table, 1, sizeof(table));
	asm volatile("" : : "r"(table) : "memory");
	for (int i = 0; i < 1000; i++)
		x = x * 6364136223846793005UL + table[x >> 40];
}

/* By default, glibc returns these to the kernel each time. */
static void refault(void)
{
	char *blocks[16];

	for (int i = 0; i < 16; i++) {
		blocks[i] = memset(malloc(100000), 1, 100000);
		asm volatile("" : : "r"(blocks[i]) : "memory");
	}
	for (int i = 0; i < 16; i++)
		free(blocks[i]);
}

static void run(const char *how, int index, int count)
{
	static char buffer[1 << 20];
	static int zeros;
	pthread_t thread;

	if (!strcmp(how, "threads")) {
		pthread_create(&thread, NULL, job, NULL);
		pthread_join(thread, NULL);
	} else if (!strcmp(how, "children")) {
		if (!fork())
			_exit(!!job(NULL));
		wait(NULL);
	} else if (!strcmp(how, "calls")) {
		zeros = zeros ?: open("/dev/zero", O_RDONLY);
		for (int i = 0; i < 40; i++) {
			if (read(zeros, buffer, sizeof(buffer)) < 0)
				exit(1);
		}
	} else if (!strcmp(how, "chase")) {
		chase();
	} else if (!strcmp(how, "refault")) {
		refault();
	} else {
		job(NULL);
	}

	for (int i = 0; i < 2000 && !strcmp(how, "allocs"); i++) {
		void *block = malloc(32);

		asm volatile("" : "+r"(block));
		free(block);
	}
	if (!strcmp(how, "abort") && index > 0.3 * count)
		abort();
}

static double seconds(struct timeval a, struct timeval b)
{
	return a.tv_sec + b.tv_sec + (a.tv_usec + b.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
	struct rusage own, children;

	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	for (int i = 0, count = atoi(argv[2]); i < count; i++)
		run(argv[1], i, count);
	getrusage(RUSAGE_SELF, &own);
	getrusage(RUSAGE_CHILDREN, &children);
	printf("%f %f\n", seconds(own.ru_utime, children.ru_utime),
	       seconds(own.ru_stime, children.ru_stime));
}
