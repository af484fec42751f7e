// SPDX-License-Identifier: GPL-2.0
/*
 * usage: refault COUNT
 * Causes that many page faults, and as many system calls, on a few shared pages.
 * With 0, it says when it is running and goes on until it or its parent is killed.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGES	16

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 0, page_size = getpagesize();
	char *pages = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (pages == MAP_FAILED || (!count && (puts("running") < 0 || fflush(stdout))))
		return 1;

	for (long i = 0; !count || i < count; i++) {
		char *page = pages + i % PAGES * page_size;

		__atomic_store_n(page, 1, __ATOMIC_RELAXED);
		madvise(page, page_size, MADV_DONTNEED);
	}
	return 0;
}
