// SPDX-License-Identifier: GPL-2.0
/* Runs a sweep, and then a chase whose load is at the same address. No list names either. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <sys/mman.h>

#define WORDS	(16 << 20)
#define STEPS	10000

/* Both take a pointer and a count. The first steps by 1088 bytes. */
static const unsigned char sweep[] = {
	0x48, 0x8b, 0x07,				/* 1: mov (%rdi), %rax */
	0x48, 0x81, 0xc7, 0x40, 0x04, 0x00, 0x00,	/* add $1088, %rdi */
	0xff, 0xce, 0x75, 0xf2, 0xc3,			/* dec %esi; jnz 1b; ret */
};

static const unsigned char chase[] = {
	0x48, 0x8b, 0x07, 0x48, 0x89, 0xc7,		/* 1: mov (%rdi), %rax; mov %rax, %rdi */
	0xff, 0xce, 0x75, 0xf6, 0xc3,			/* dec %esi; jnz 1b; ret */
};

static void generate(void *page, const void *code, size_t size)
{
	mprotect(page, 4096, PROT_READ | PROT_WRITE);
	memcpy(page, code, size);
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
}

int main(void)
{
	void **(*run)(void **from, int count) =
		mmap(NULL, 4096, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void **words = malloc(WORDS * sizeof(*words)), **at = words;
	clock_t start;

	/* A linear congruential generator of full period makes one cycle of all words. */
	for (size_t i = 0; i < WORDS; i++)
		words[i] = &words[(i * 1664525 + 1013904223) % WORDS];
	generate(run, sweep, sizeof(sweep));
	start = clock();
	for (int i = 0; clock() - start < CLOCKS_PER_SEC / 8; i++)
		run(words + i * 8 % 136, WORDS / 136 - 1);
	generate(run, chase, sizeof(chase));
	while (clock() - start < CLOCKS_PER_SEC / 4)
		at = run(at, STEPS);
	return 0;
}
