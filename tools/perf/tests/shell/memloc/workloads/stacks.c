// SPDX-License-Identifier: GPL-2.0
/* Reaches one hot loop by a random path of calls each time, so nearly each stack is new. */
#include <stdlib.h>

static unsigned long state = 1;
static long table[1 << 20];

static inline long bump(void)
{
	state = state * 6364136223846793005UL + 1;
	return table[state >> 44]++;
}

long descend(int depth);

#define STEP(n) \
	__attribute__((noipa)) long step##n(int depth) { return descend(depth - 1) + n + 1; }
STEP(0) STEP(1) STEP(2) STEP(3)

static long (*const steps[])(int) = { step0, step1, step2, step3 };

__attribute__((noipa)) long descend(int depth)
{
	long sum = bump();

	if (depth)
		return steps[state >> 62](depth) + 1;
	for (int i = 0; i < 2000; i++)
		sum += bump();
	return sum;
}

int main(int argc, char **argv)
{
	for (long i = argc > 1 ? atol(argv[1]) : 1; i--;)
		descend(24);
	return 0;
}
