/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_KEY_H
#define __PERF_MEMLOC_KEY_H

#include <string.h>
#include <linux/compiler.h>
#include <linux/types.h>
#include "util/hashmap.h"

/* A hashmap key of a few words. It lives in the entry that it names. */
struct key {
	u64 word[4];
};

#define KEY(...) (&(struct key){ .word = { __VA_ARGS__ } })

static inline u64 key__mix(u64 hash, u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}

static inline size_t key__hash(long key, void *ctx __maybe_unused)
{
	const u64 *word = ((const struct key *)key)->word;

	return key__mix(key__mix(key__mix(key__mix(0, word[0]), word[1]), word[2]), word[3]);
}

static inline bool key__equal(long a, long b, void *ctx __maybe_unused)
{
	return !memcmp((const void *)a, (const void *)b, sizeof(struct key));
}

static inline void key_map__init(struct hashmap *map)
{
	hashmap__init(map, key__hash, key__equal, NULL);
}

static inline void *key_map__find(const struct hashmap *map, const struct key *key)
{
	void *entry;

	return hashmap__find(map, key, &entry) ? entry : NULL;
}

#endif /* __PERF_MEMLOC_KEY_H */
