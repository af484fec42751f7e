// SPDX-License-Identifier: GPL-2.0
/*
 * Moves its hot function to anonymous memory that can be a huge page, as databases do.
 * Usage: huge_text mremap|fixed MILLISECONDS
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <sys/mman.h>

#define HUGE	(2UL << 20)

long counter;

/* It starts a huge page, and with the padding fills it. */
asm(".pushsection .text.hot, \"ax\"; .balign 1 << 21; .popsection");

__attribute__((hot, noipa)) void hot_loop(void)
{
	for (int i = 0; i < 100000; i++)
		__atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);	/* the line */
}

asm(".pushsection .text.hot, 1, \"ax\"; .fill 1 << 21, 1, 0xcc; .popsection");

int main(int argc, char **argv)
{
	const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
	char *text = (char *)((unsigned long)hot_loop & -HUGE);
	char *copy = mmap(NULL, HUGE, PROT_READ | PROT_WRITE, anonymous, -1, 0);

	memcpy(copy, text, HUGE);
	if (!strcmp(argv[1], "mremap")) {
		if (mprotect(copy, HUGE, PROT_READ | PROT_EXEC) ||
		    mremap(copy, HUGE, HUGE, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text)
			err(1, "mremap");
	} else {
		if (mmap(text, HUGE, PROT_READ | PROT_WRITE, anonymous | MAP_FIXED, -1, 0) != text)
			err(1, "mmap");
		madvise(text, HUGE, MADV_HUGEPAGE);
		memcpy(text, copy, HUGE);
		mprotect(text, HUGE, PROT_READ | PROT_EXEC);
	}
	puts("moved");
	fflush(stdout);
	for (clock_t end = clock() + atol(argv[2]) * (CLOCKS_PER_SEC / 1000); clock() < end;)
		hot_loop();
	return 0;
}
