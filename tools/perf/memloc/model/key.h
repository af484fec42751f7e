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

/*
 * A key has mostly just been written, word by word. A wider load, as the vectorizer would
 * make, cannot be forwarded from those stores, and has to wait until they reach the cache.
 */
static __always_inline u64 key__word(const void *key, size_t at, size_t size)
{
	u64 word = 0;

	memcpy(&word, key + at, size - at < sizeof(u64) ? sizeof(u32) : sizeof(u64));
	OPTIMIZER_HIDE_VAR(word);
	return word;
}

/*
 * For a key of any type that has no padding. @size is a multiple of 4, and not 0. The
 * hash is multilinear, so that no word waits for the one before.
 */
static __always_inline u64 key__hash_bytes(const void *key, size_t size)
{
	u64 sum = key__word(key, 0, size), factor = 1;

#pragma GCC unroll 16
	for (size_t at = sizeof(u64); at < size; at += sizeof(u64)) {
		factor = key__mix(factor, at) | 1;
		sum += factor * key__word(key, at, size);
	}
	return key__mix(size > sizeof(u64) ? key__mix(0, sum) : sum, 0);
}

/* For a call that is rare. As long as the key's own address goes nowhere, it stays in registers. */
#define key__copy(k)	((typeof(k)[]){ k })

#define key__hash_of(k) ({				\
	typeof(k) __hashed = (k);			\
	key__hash_bytes(&__hashed, sizeof(__hashed));	\
})

/* For such keys too. They are short, and a call of memcmp() would cost more than this. */
static __always_inline bool key__same_bytes(const void *a, const void *b, size_t size)
{
	u64 differs = 0;

	/* With no early exit there is one branch to guess, and not one for each word. */
#pragma GCC unroll 16
	for (size_t at = 0; at < size; at += sizeof(u64))
		differs |= key__word(a, at, size) ^ key__word(b, at, size);
	return !differs;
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

/*
 * For entries of @size bytes that start with their key. The rest of a new one is zeroes.
 * Returns NULL if memory runs out.
 */
static inline void *key_map__findnew(struct hashmap *map, const struct key *key, size_t size)
{
	struct key *entry = key_map__find(map, key);

	if (entry)
		return entry;
	entry = calloc(1, size);
	if (!entry)
		return NULL;
	*entry = *key;
	if (!hashmap__add(map, entry, entry))
		return entry;
	free(entry);
	return NULL;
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
