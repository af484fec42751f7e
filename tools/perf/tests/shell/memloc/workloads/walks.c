// SPDX-License-Identifier: GPL-2.0
/* usage: walks NAME. Goes through a matrix of 72M in one way, for 0.4 s of CPU time. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WIDTH		3000
#define WORDS		(WIDTH * WIDTH)
#define MULTIPLIER	6364136223846793005ULL

static uint64_t state = 1;

static uint64_t below(uint64_t limit)
{
	state = state * MULTIPLIER + 1;
	return (state >> 32) * limit >> 32;
}

static __attribute__((noipa)) uint64_t ring(const uint64_t *a, uint64_t mask)
{
	uint64_t hash = 0;

	for (uint64_t i = 0, at = 0; i < WORDS; i++, at = (at + 1) & mask)
		hash = hash * MULTIPLIER + a[at];
	return hash;
}

static __attribute__((noipa)) uint64_t run(const uint64_t *a, long count, long step)
{
	uint64_t sum = 0;

	for (long i = 0; i < count; i++)
		sum += a[i * step];
	return sum;
}

static __attribute__((noipa)) long search(const uint64_t *a, long count, uint64_t least)
{
	long i = 0;

	while (i < count && a[i] < least)
		i++;
	return i;
}

static __attribute__((noipa)) uint64_t lost(const uint64_t *a)
{
	uint64_t sum = 0;

	for (int i = 0; i < 100000; i++) {
		uint64_t index = below(WORDS) + (sum >> 63);

		asm volatile("bswap %0; bswap %0; mov (%1,%0,8), %0" : "+r"(index) : "r"(a));
		sum += index;
		state += index;
	}
	return sum;
}

int main(int argc, char **argv)
{
	uint64_t *a = memset(malloc(8 * WORDS + 8), argc, 8 * WORDS + 8), sum = 0;

	for (clock_t start = clock(); clock() - start < 0.4 * CLOCKS_PER_SEC;) {
		if (!strcmp(argv[1], "ring"))
			sum += ring(a, (1 << 20) - 1);
		if (!strcmp(argv[1], "lost"))
			sum += lost(a);
		for (long i = !strcmp(argv[1], "column") ? WIDTH : 0; i--;)
			sum += run(a + i, WIDTH, WIDTH);
		for (long i = !strcmp(argv[1], "short") ? 100000 : 0; i--;)
			sum += run(a + below(1 << 21), 3, 1);
		for (long i = !strcmp(argv[1], "long") ? 1000 : 0; i--;)
			sum += run(a + below(WORDS - 2048), 2048, 1);
		for (long i = !strcmp(argv[1], "search") ? WORDS : 0; (i -= 1 + below(40)) > 8;)
			sum += search(a + WORDS - i, 8, below(2) ? 0 : ~0ULL);
	}
	return sum == 1;
}
