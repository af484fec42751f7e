// SPDX-License-Identifier: GPL-2.0
/* All of its time is in library code that is inlined at one line. */
#include <atomic>

std::atomic<long> counter;

int main()
{
	for (long i = 0; i < 10000000; i++)
		counter.fetch_add(i);	/* the line */
}
