// SPDX-License-Identifier: GPL-2.0
/*
 * usage: noisy_stack COUNT
 * Faults on one page that many times, each with a stack that hardly compresses.
 */
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char noise[8192];

	for (int left = argc > 1 ? atoi(argv[1]) : 0; left; left--) {
		for (size_t i = 0; i < sizeof(noise); i++)
			__atomic_store_n(&noise[i], rand() % 64, __ATOMIC_RELAXED);
		__atomic_store_n(page, 1, __ATOMIC_RELAXED);
		madvise(page, 1, MADV_DONTNEED);
	}
	return 0;
}
