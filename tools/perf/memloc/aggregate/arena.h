/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ARENA_H
#define __PERF_MEMLOC_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Whether this is a build with AddressSanitizer, which also looks for leaks. */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED	true
#elif defined(__has_feature)
#define SANITIZED	__has_feature(address_sanitizer)
#else
#define SANITIZED	false
#endif

#define ARENA_GRAIN	8
#define ARENA_LARGEST	4096

/**
 * struct arena - Memory for small things. All zeroes is an empty one.
 * @freed: For each size, a list that is linked through the first word.
 * @next: Where the memory starts that was never used.
 * @end: Where that ends.
 */
struct arena {
	void	*freed[ARENA_LARGEST / ARENA_GRAIN + 1];
	char	*next, *end;
};

/*
 * Makes this thread take from @arena and give back to it, or with NULL the common one. No two
 * threads may use one at a time. Memory may go back to another arena than it came from.
 */
void arena__use(struct arena *arena);

/* As calloc() and free(), for rows, sets and their indexes. @size must be the same in both. */
void *arena__alloc(size_t size);
void arena__free(void *memory, size_t size);

#endif /* __PERF_MEMLOC_ARENA_H */
