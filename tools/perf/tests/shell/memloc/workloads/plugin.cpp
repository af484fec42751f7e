// SPDX-License-Identifier: GPL-2.0
/* Replaces the host's block by its own. With OWN_NEW, it brings an operator new. */
#include <cstdio>
#include <cstdlib>

static int own_calls;

#ifdef OWN_NEW
void *operator new(size_t size)
{
	own_calls++;
	return malloc(size);
}
#endif

extern "C" void work(void *block)
{
	free(block);
	volatile long *own = new long[512]();

	for (long i = 0; i < 50000000; i++)
		own[i % 512] = own[i * 7 % 512] + 1;
	own = new long;
	printf("%s new\n", own_calls ? "own" : "library's");
}
