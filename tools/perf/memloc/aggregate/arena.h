/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_POOL_H
#define __PERF_MEMLOC_POOL_H

#include <stddef.h>

#define POOL_GRAIN	8
#define POOL_LARGEST	4096

/**
 * struct pool - Memory for small things. All zeroes is an empty one.
 * @freed: For each size, a list that is linked through the first word.
 * @next: Where the memory starts that was never used.
 * @end: Where that ends.
 */
struct pool {
	void	*freed[POOL_LARGEST / POOL_GRAIN + 1];
	char	*next, *end;
};

/*
 * Makes this thread take from @pool and give back to it, or with NULL the common one. No two
 * threads may use one at a time. Memory may go back to another pool than it came from.
 */
void pool__use(struct pool *pool);

/* As calloc() and free(), for rows, sets and their indexes. @size must be the same in both. */
void *pool__alloc(size_t size);
void pool__free(void *memory, size_t size);

#endif /* __PERF_MEMLOC_POOL_H */
