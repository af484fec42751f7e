// SPDX-License-Identifier: GPL-2.0
/*
 * One of several builds: its function and its variable are named after BUILD. With
 * -DDATA_ONLY it is a library that holds the variable, and with -DCODE_ONLY its user.
 * The argument is the CPU time to take, in milliseconds.
 */
#include <stdlib.h>
#include <time.h>

#define PASTE(a, b)	a##_##b
#define NAMED(a, b)	PASTE(a, b)

long *table(void);

#ifndef CODE_ONLY
long NAMED(BUILD, table)[512];

long *table(void)
{
	return NAMED(BUILD, table);
}
#endif

#ifndef DATA_ONLY
__attribute__((noipa)) void NAMED(BUILD, loop)(long *entries)
{
	for (int i = 0; i < 100000; i++)
		__atomic_fetch_add(&entries[i % 512], 1, __ATOMIC_SEQ_CST);	/* the line */
}

int main(int argc, char **argv)
{
	clock_t end = clock() + (argc > 1 ? atol(argv[1]) : 30) * (CLOCKS_PER_SEC / 1000);
	long *entries = table();

	while (clock() < end)
		NAMED(BUILD, loop)(entries);
	return 0;
}
#endif
