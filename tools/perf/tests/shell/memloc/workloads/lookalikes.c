// SPDX-License-Identifier: GPL-2.0
/* Works with three addresses of code on its stack, and prints them. One is a return address. */
#include <stdio.h>

static long counter;

/* It is never run, and has no call in it. */
static __attribute__((naked)) void unused(void)
{
	asm(".fill 48, 1, 0x90");
}

static __attribute__((noipa)) void count(void *words[3])
{
	words[0] = __builtin_return_address(0);
	for (int i = 0; i < 3000000; i++)
		__atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);
}

int main(void)
{
	void *words[3] = { NULL, (char *)unused + 16, (char *)unused + 29 };

	count(words);
	printf("%p %p %p\n", words[0], words[1], words[2]);
	return 0;
}
