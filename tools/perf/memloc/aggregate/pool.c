// SPDX-License-Identifier: GPL-2.0
/*
 * A report visits its rows at random, and so spends its time on misses of the
 * cache and the TLB. Here they lie in huge pages with no headers between them,
 * and a row's first sets come right after it. What is freed is used again for
 * the same size, and goes back to the system when perf ends.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/aggregate/pool.h"

#define GRAIN		8
#define LARGEST		1024
#define CHUNK		SZ_2M

/* The sanitizer can check only what comes from malloc(). */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED	true
#elif defined(__has_feature)
#define SANITIZED	__has_feature(address_sanitizer)
#else
#define SANITIZED	false
#endif
#define POOLED(size)	(!SANITIZED && (size) <= LARGEST)

static struct {
	void	*freed[LARGEST / GRAIN + 1];	/* lists, linked through their first word */
	char	*next, *end;
} pool;

static void *alloc_huge(size_t size)
{
	void *memory;

	if (posix_memalign(&memory, CHUNK, size))
		return NULL;
	madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}

static void *pool__take(size_t size)
{
	void **freed = &pool.freed[size / GRAIN], *memory = *freed;

	if (memory) {
		*freed = *(void **)memory;
		return memory;
	}
	if ((size_t)(pool.end - pool.next) < size) {
		memory = alloc_huge(CHUNK);
		if (!memory)
			return NULL;
		pool.next = memory;
		pool.end = pool.next + CHUNK;
	}
	pool.next += size;
	return pool.next - size;
}

void *pool__alloc(size_t size)
{
	void *memory;

	if (POOLED(size))
		memory = pool__take(round_up(size, GRAIN));
	else if (size >= CHUNK)
		memory = alloc_huge(size);
	else
		memory = malloc(size);
	return memory ? memset(memory, 0, size) : NULL;
}

void pool__free(void *memory, size_t size)
{
	if (memory && POOLED(size)) {
		void **freed = &pool.freed[round_up(size, GRAIN) / GRAIN];

		*(void **)memory = *freed;
		*freed = memory;
	} else {
		free(memory);
	}
}
