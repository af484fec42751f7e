/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KERNEL_H
#define KERNEL_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/**
 * struct data - What a kernel works on.
 * @bytes: How much memory it is to use, a power of two.
 * @n: How many elements it has.
 * @a: Its arrays, as many as it needs.
 * @b: The second.
 * @c: The third.
 * @d: The fourth.
 * @result: Where it leaves something, so that the compiler keeps the work.
 */
struct data {
	size_t		bytes, n;
	void		*a, *b, *c, *d;
	uint64_t	result;
};

/**
 * struct kernel - A loop of a kind that real programs have.
 * @name: What the command line calls it.
 * @prepare: Makes its data.
 * @run: Goes over the data once, and returns the work that it did. One unit of work
 *	takes the same instructions at every size.
 */
struct kernel {
	const char	*name;
	void		(*prepare)(struct data *data);
	size_t		(*run)(struct data *data);
};

void add_kernel(struct kernel kernel);

#define KERNEL(name, prepare)							\
	static size_t run_##name(struct data *data);				\
	static __attribute__((constructor)) void add_##name(void)		\
	{									\
		add_kernel((struct kernel){ #name, prepare, run_##name });	\
	}									\
	static size_t run_##name(struct data *data)

/* So many operations are one run of a kernel that picks its data at random. */
#define BATCH	100000

/* Fibonacci hashing, and a fold. */
static inline uint64_t mix(uint64_t x)
{
	x *= 0x9e3779b97f4a7c15;
	return x ^ x >> 32;
}

uint64_t next_random(void);
/* The numbers below @n, in random order. */
uint32_t *permutation(size_t n);
/* @n random numbers below @limit. */
uint32_t *random_below(size_t n, uint64_t limit);
double *ones(size_t n);
/* Sets @data->a to random bytes. */
void noise(struct data *data);
/* Sets @data->a to lines of words and numbers. */
void text(struct data *data);

#endif /* KERNEL_H */
