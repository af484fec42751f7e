// SPDX-License-Identifier: GPL-2.0
/*
 * An arena with segregated free lists. A report visits its rows at random, and so
 * spends its time on misses of the cache and the TLB. Here they lie in huge pages
 * with no headers between them, and a row's first sets come right after it. What is
 * freed is used again for the same size, and goes back to the system when perf ends.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/aggregate/arena.h"

#define CHUNK		SZ_2M

/* The sanitizer can check only what comes from malloc(). */
#define IN_ARENA(size)	(!SANITIZED && (size) <= ARENA_LARGEST)
#define MAPPED(size)	(!SANITIZED && (size) >= CHUNK)

static struct arena common_arena;
static __thread struct arena *current_arena = &common_arena;

void arena__use(struct arena *arena)
{
	current_arena = arena ?: &common_arena;
}

/* It starts as zeroes, and costs nothing until it is touched. */
static void *map_huge(size_t size)
{
	char *memory, *start;

	size = round_up(size, CHUNK);
	memory = mmap(NULL, size + CHUNK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	if (memory == MAP_FAILED)
		return NULL;
	/* Only what is aligned gets huge pages. */
	start = (char *)round_up((uintptr_t)memory, CHUNK);
	if (start > memory)
		munmap(memory, start - memory);
	munmap(start + size, memory + CHUNK - start);
	madvise(start, size, MADV_HUGEPAGE);
	return start;
}

static void *arena__take(struct arena *arena, size_t size)
{
	void **freed = &arena->freed[size / ARENA_GRAIN], *memory = *freed;

	if (memory) {
		*freed = *(void **)memory;
		return memset(memory, 0, size);
	}
	if ((size_t)(arena->end - arena->next) < size) {
		memory = map_huge(CHUNK);
		if (!memory)
			return NULL;
		arena->next = memory;
		arena->end = arena->next + CHUNK;
	}
	arena->next += size;
	return arena->next - size;
}

void *arena__alloc(size_t size)
{
	if (IN_ARENA(size))
		return arena__take(current_arena, round_up(size, ARENA_GRAIN));
	return MAPPED(size) ? map_huge(size) : calloc(1, size);
}

void arena__free(void *memory, size_t size)
{
	if (memory && IN_ARENA(size)) {
		void **freed = &current_arena->freed[round_up(size, ARENA_GRAIN) / ARENA_GRAIN];

		*(void **)memory = *freed;
		*freed = memory;
	} else if (memory && MAPPED(size)) {
		munmap(memory, round_up(size, CHUNK));
	} else {
		free(memory);
	}
}
