// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that are hard on a recorder.
 *
 * usage: upheaval threads	100 threads, each replaced within 20 ms, until it is killed
 *        upheaval family	an idle parent, an idle child and a busy grandchild, likewise
 *        upheaval maps N	N mappings in a burst, twice
 *        upheaval jumps	time in a function with many indirect jumps
 *        upheaval fault|madvise|advise|mprotect|munmap|thread|call N
 *				N of those, and prints the seconds taken
 *
 * The first two print the pid of their busy process once they are under way. "madvise"
 * discards a page, which then faults, and "advise" gives advice that changes nothing.
 * "call" is the cheapest system call.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/prctl.h>

long counter;

static void count(double seconds)
{
	for (clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;) {
		for (int i = 0; i < 100000; i++)
			__atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
	}
}

static void announce_and_count(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	count(60);
}

static void *live_briefly(void *unused)
{
	pthread_t successor;

	usleep(random() % 20000);
	if (!pthread_create(&successor, NULL, live_briefly, NULL))
		pthread_detach(successor);
	return NULL;
}

static void threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 100; i++) {
		if (!pthread_create(&thread, NULL, live_briefly, NULL))
			pthread_detach(thread);
	}
	announce_and_count();
}

static void family(void)
{
	for (int generation = 0; generation < 2; generation++) {
		if (fork())
			pause();
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	}
	announce_and_count();
}

static void maps(long nr)
{
	char **pages = calloc(nr, sizeof(*pages));

	for (int burst = 0; burst < 2; burst++) {
		for (long i = 0; i < nr; i++) {
			pages[i] = mmap(pages[i], 4096, PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS | burst * MAP_FIXED, -1, 0);
			if (pages[i] == MAP_FAILED)
				err(1, "mmap");
			*pages[i] = 1;
		}
	}
}

void jumps(void)
{
	for (int i = 0; i < 100000; i++)
		asm volatile(".rept 100\n lea 1f(%%rip), %%rax\n jmp *%%rax\n1:\n.endr" ::: "rax");
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static void churn(const char *kind, long times)
{
	const long pages = 4096, size = pages * 4096;
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int faults = !strcmp(kind, "fault"), protects = !strcmp(kind, "mprotect");
	int unmaps = !strcmp(kind, "munmap"), starts = !strcmp(kind, "thread");
	int calls = !strcmp(kind, "call");
	int advice = strcmp(kind, "madvise") ? MADV_NORMAL : MADV_DONTNEED;
	struct timespec before, after;
	pthread_t thread;

	madvise(start, size, MADV_NOHUGEPAGE);
	clock_gettime(CLOCK_MONOTONIC, &before);
	for (long i = 0; i < times; i++) {
		__atomic_store_n(faults ? start + i % pages * 4096 : start, 1, __ATOMIC_RELAXED);
		if (starts) {
			if (pthread_create(&thread, NULL, do_nothing, NULL) ||
			    pthread_join(thread, NULL))
				errx(1, "no thread");
		} else if (calls) {
			getppid();
		} else if (unmaps) {
			munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			       4096);
		} else if (protects) {
			mprotect(start, 4096, PROT_READ);
			mprotect(start, 4096, PROT_READ | PROT_WRITE);
		} else if (!faults) {
			madvise(start, 4096, advice);
		} else if (i % pages == pages - 1) {
			madvise(start, size, MADV_DONTNEED);
		}
	}
	clock_gettime(CLOCK_MONOTONIC, &after);
	printf("%f\n", after.tv_sec - before.tv_sec + (after.tv_nsec - before.tv_nsec) / 1e9);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "threads"))
		threads();
	else if (!strcmp(argv[1], "family"))
		family();
	else if (!strcmp(argv[1], "maps"))
		maps(atol(argv[2]));
	else if (!strcmp(argv[1], "jumps"))
		jumps();
	else
		churn(argv[1], atol(argv[2]));
	return 0;
}
