// SPDX-License-Identifier: GPL-2.0
/* One line has most of the time, spread over 64 mappings. Another has the rest, in one. */
#include <stddef.h>
#include <sys/mman.h>

#define NR	64

static long *memory[NR + 1];

int main(void)
{
	for (int i = 0; i <= NR; i++)
		memory[i] = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
				 -1, 0);
	for (int i = 0; i < NR; i++) {
		long *word = memory[i];

		for (int n = 0; n < 400000; n++)
			__atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);	/* spread */
	}
	for (long *word = memory[NR], n = 0; n < 4000000; n++)
		__atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);	/* one */
	return 0;
}
