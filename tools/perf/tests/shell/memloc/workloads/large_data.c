// SPDX-License-Identifier: GPL-2.0
/*
 * With -mcmodel=medium, large constants and data get segments after the one with the
 * .bss. Each variable is used only by the function that is named after it.
 */
#include <time.h>

#define WORDS	65536

long data[WORDS] = { 1 };
long zeroes[4 * WORDS];
const long constants[WORDS] = { 2 };
long small_zeroes[8];

#define DEFINE_USER(variable)								\
__attribute__((noipa)) void use_##variable(void)					\
{											\
	const int words = sizeof(variable) / sizeof(long);				\
	clock_t end = clock() + CLOCKS_PER_SEC / 40;					\
	unsigned long at = 0;								\
											\
	while (clock() < end) {								\
		for (int i = 0; i < 100000; i++)					\
			at += __atomic_load_n(&(variable)[at % words], __ATOMIC_RELAXED) + 521; \
	}										\
}

DEFINE_USER(data)
DEFINE_USER(zeroes)
DEFINE_USER(constants)
DEFINE_USER(small_zeroes)

int main(void)
{
	use_data();
	use_zeroes();
	use_constants();
	use_small_zeroes();
	return 0;
}
