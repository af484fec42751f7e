// SPDX-License-Identifier: GPL-2.0
/*
 * usage: neighbours slots|references|rand
 *
 * Two threads contend for one cache line, in a way that the usual advice would not cure.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include "two_cpus.h"

struct slot {
	long first, unused[6], last;
};

static struct {
	long refcount;
} shared;

static const char *way;

static void *work(void *arg)
{
	struct slot *slot = arg;
	struct timespec used;

	do {
		for (int i = 0; i < 20000; i++) {
			if (*way == 's') {
				__atomic_fetch_add(&slot->first, 1, __ATOMIC_RELAXED);
				__atomic_fetch_add(&slot->last, 1, __ATOMIC_RELAXED);
			} else if (way[1] == 'e') {
				__atomic_fetch_add(&shared.refcount, 1, __ATOMIC_RELAXED);
			} else {
				slot->unused[3] += rand(); /* calls rand */
			}
		}
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (!used.tv_sec && used.tv_nsec < 300000000);
	return NULL;
}

int main(int argc, char **argv)
{
	struct slot *slots;
	pthread_t thread;

	if (argc < 2)
		return 2;
	way = argv[1];
	/* calloc() aligns to 16 bytes, so one block in four starts a line. */
	do {
		slots = calloc(2, sizeof(*slots));
	} while (!((unsigned long)slots % 64));
	thread = start_beside(work, &slots[1]);
	work(&slots[0]);
	return pthread_join(thread, NULL);
}
