// SPDX-License-Identifier: GPL-2.0
/*
 * usage: gaps SLICES
 *
 * Reads the clock in a loop, and prints for each slice of 10 ms the share that
 * was lost in gaps between two readings, when something else had the CPU.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SLICE_NS	10000000
#define MIN_GAP_NS	500

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv)
{
	for (int slices = atoi(argv[1]); slices; slices--) {
		long start = now(), last = start, lost = 0;

		while (last < start + SLICE_NS) {
			long gap = now() - last;

			if (gap >= MIN_GAP_NS)
				lost += gap;
			last += gap;
		}
		printf("%f\n", (double)lost / (last - start));
	}
	return 0;
}
