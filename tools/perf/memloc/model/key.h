/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_KEY_H
#define __PERF_MEMLOC_KEY_H

#include <stdlib.h>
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

/* For a key of any type that has no padding. @size is a multiple of 4. */
static __always_inline u64 key__hash_bytes(const void *key, size_t size)
{
	u64 hash = 0, word;
	u32 half;

	for (; size >= sizeof(word); size -= sizeof(word), key += sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = key__mix(hash, word);
	}
	if (!size)
		return hash;
	memcpy(&half, key, sizeof(half));
	return key__mix(hash, half);
}

#define key__hash_of(k) ({				\
	typeof(k) __hashed = (k);			\
	key__hash_bytes(&__hashed, sizeof(__hashed));	\
})

/* For such keys too. They are short, and a call of memcmp() would cost more than this. */
static __always_inline bool key__same_bytes(const void *a, const void *b, size_t size)
{
	u64 differs = 0, x, y;

	/* With no early exit there is one branch to guess, and not one for each word. */
	for (; size >= sizeof(u64); size -= sizeof(u64), a += sizeof(u64), b += sizeof(u64)) {
		memcpy(&x, a, sizeof(x));
		memcpy(&y, b, sizeof(y));
		differs |= x ^ y;
	}
	return !differs && (!size || !memcmp(a, b, sizeof(u32)));
}

static inline size_t key__hash(long key, void *ctx __maybe_unused)
{
	return key__hash_bytes((const void *)key, sizeof(struct key));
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

/* Empties the map, and frees each entry. */
static inline void key_map__free(struct hashmap *map)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(map, entry, bucket)
		free(entry->pvalue);
	hashmap__clear(map);
}

#endif /* __PERF_MEMLOC_KEY_H */
