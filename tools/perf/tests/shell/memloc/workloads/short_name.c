// SPDX-License-Identifier: GPL-2.0
/* Three lines, each with a variable of its own, inlined through a function with a short name. */

#include <sys/cdefs.h>

long one, two, three;

static __always_inline void count(void)
{
	__atomic_fetch_add(&one, 1, __ATOMIC_RELAXED);		/* one */
	__atomic_fetch_add(&two, 1, __ATOMIC_RELAXED);		/* two */
	__atomic_fetch_add(&three, 1, __ATOMIC_RELAXED);	/* three */
}

static __always_inline void f(void)
{
	count();
}

int main(void)
{
	for (int i = 0; i < 5000000; i++)
		f();
	return 0;
}
