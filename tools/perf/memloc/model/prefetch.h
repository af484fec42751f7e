/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PREFETCH_H
#define __PERF_MEMLOC_PREFETCH_H

#include <stddef.h>
#include <linux/compiler.h>

/* That of most CPUs. Only speed depends on it. */
#define HOST_LINE_SIZE	64

/* Starts to bring the bytes into the cache. @size is not 0; @start may be NULL. */
static __always_inline void prefetch_bytes(const void *start, size_t size)
{
	unsigned long address = (unsigned long)start;

	for (size_t at = 0; at < size - 1; at += HOST_LINE_SIZE)
		__builtin_prefetch((void *)(address + at));
	__builtin_prefetch((void *)(address + size - 1));
	/* Or else gcc drops the calls of a function that only prefetches, as having no effect. */
	asm volatile("");
}

#endif /* __PERF_MEMLOC_PREFETCH_H */
