// SPDX-License-Identifier: GPL-2.0
/*
 * Spends its time on one field of one block. Link it with -nostartfiles -e main, and it
 * runs with an older C library too.
 */
#include <stdlib.h>

struct counter {
	long	id;
	long	count;
};

__attribute__((noipa)) void count(struct counter *counter)
{
	for (long i = 0; i < 30000000; i++)
		__atomic_fetch_add(&counter->count, 1, __ATOMIC_SEQ_CST);	/* use */
}

__attribute__((force_align_arg_pointer)) int main(void)
{
	struct counter *counter = calloc(1, sizeof(*counter));	/* allocate */

	count(counter);
	exit(!counter->count);
}
