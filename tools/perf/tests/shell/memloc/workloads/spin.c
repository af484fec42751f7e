// SPDX-License-Identifier: GPL-2.0
/* A fixed amount of work on one variable, for any word size. */
static long counter;

int main(void)
{
	for (int i = 0; i < 40000000; i++)
		__atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);
	return 0;
}
