/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_POOL_H
#define __PERF_MEMLOC_POOL_H

#include <stddef.h>

/* As calloc() and free(), for rows, sets and their indexes. @size must be the same in both. */
void *pool__alloc(size_t size);
void pool__free(void *memory, size_t size);

#endif /* __PERF_MEMLOC_POOL_H */
