// SPDX-License-Identifier: GPL-2.0
/*
 * A program before and after an edit, which -DAFTER makes. Each function runs for a
 * set CPU time. The edit also moves all lines down, and some further than others.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define WORDS	4096

#ifdef AFTER
#line 120
#define CURED_MS	150
#else
#define CURED_MS	600
#endif

static unsigned long cured_table[WORDS], *mapped;

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A macro, so that all of its samples are on the line that uses it. */
#define CHASE(table, ms) do {						\
	for (long end = cpu_ms() + (ms), at = 0; cpu_ms() < end;)	\
		for (int i = 0; i < 400000; i++)			\
			at = __atomic_load_n(&(table)[at], __ATOMIC_RELAXED); \
} while (0)

static void cured(void)
{
	CHASE(cured_table, CURED_MS);
}

static void steady(void)
{
	CHASE(mapped, 100);
	CHASE(mapped, 300);
#ifdef AFTER
#line 300
#endif
	CHASE(mapped, 200);
}

#ifdef AFTER
#define ONLY_HERE added
#else
#define ONLY_HERE removed
#endif

static void ONLY_HERE(void)
{
	CHASE(mapped, 100);
}

int main(void)
{
	mapped = mmap(NULL, WORDS * sizeof(*mapped), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	cured_table[1] = mapped == MAP_FAILED;
	cured();
	steady();
	ONLY_HERE();
	return 0;
}
