// SPDX-License-Identifier: GPL-2.0
/*
 * Spends its time in functions that keep no frame pointer. Each caller prints its own CPU
 * time. With an argument, they run in a signal handler in a thread of a forked child.
 * Build it with -fno-inline.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/wait.h>

static char from[1 << 20], to[1 << 20];
size_t length = sizeof(to);

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

void copy_much(void)
{
	double start = now();

	while (now() < start + 0.15) {
		memcpy(to, from, length);	/* much */
		asm volatile("" :: "r"(to) : "memory");
	}
	printf("%s %f\n", __func__, now() - start);
}

void copy_little(void)
{
	double start = now();

	while (now() < start + 0.05) {
		memcpy(to, from, length);	/* little */
		asm volatile("" :: "r"(to) : "memory");
	}
	printf("%s %f\n", __func__, now() - start);
}

void divide(void)
{
	double start = now(), number = 1;

	while (now() < start + 0.1) {
		for (int i = 0; i < 100000; i++)
			number = 3 / number;	/* divide */
		asm volatile("" :: "x"(number));
	}
	printf("%s %f\n", __func__, now() - start);
}

void work(int signal)
{
	copy_much();
	copy_little();
	divide();
	fflush(stdout);
}

void *interrupted(void *unused)
{
	raise(SIGUSR1);
	return unused;
}

int main(int argc, char **argv)
{
	/* A number on the stack that must not reach a recording. */
	unsigned long secret = 0x5ec2e75ec2e75ec2;
	pthread_t thread;

	asm volatile("" : "+m"(secret));
	memset(from, 1, length);
	memset(to, 1, length);
	signal(SIGUSR1, work);
	if (argc == 1)
		work(0);
	else if (fork())
		wait(NULL);
	else if (!pthread_create(&thread, NULL, interrupted, NULL))
		pthread_join(thread, NULL);
	return 0;
}
