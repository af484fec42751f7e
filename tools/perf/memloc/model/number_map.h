/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_NUMBER_MAP_H
#define __PERF_MEMLOC_NUMBER_MAP_H

#include <linux/compiler.h>
#include "util/hashmap.h"

/* hashmap mixes the bits itself. */
static inline size_t number_map__hash(long key, void *ctx __maybe_unused)
{
	return key;
}

static inline bool number_map__equal(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

/* A hashmap whose keys are numbers. */
static inline void number_map__init(struct hashmap *map)
{
	hashmap__init(map, number_map__hash, number_map__equal, NULL);
}

#endif /* __PERF_MEMLOC_NUMBER_MAP_H */
