// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/sizes.h>
#include "memloc/aggregate/arena.h"
#include "memloc/aggregate/sightings.h"
#include "memloc/model/prefetch.h"

#define NR_BUCKETS	SZ_64K
#define BUCKET_SLOTS	8

/*
 * One cache line, laid out so that all slots can be compared at once. A slot is free if its
 * number is 0, or if the ring has gone round since.
 */
struct sighting_bucket {
	u32	tags[BUCKET_SLOTS];	/* the bits of the hash that do not select the bucket */
	u32	numbers[BUCKET_SLOTS];	/* @nr_added, with this one */
};

int sightings__init(struct sightings *sightings)
{
	/* A short recording touches little of the ring. */
	sightings->ring = arena__alloc(MAX_SIGHTINGS * sizeof(*sightings->ring));
	sightings->buckets = arena__alloc(NR_BUCKETS * sizeof(*sightings->buckets));
	return sightings->ring && sightings->buckets ? 0 : -ENOMEM;
}

void sightings__exit(struct sightings *sightings)
{
	arena__free(sightings->ring, MAX_SIGHTINGS * sizeof(*sightings->ring));
	arena__free(sightings->buckets, NR_BUCKETS * sizeof(*sightings->buckets));
	*sightings = (struct sightings){};
}

static struct sighting_bucket *sightings__bucket(const struct sightings *sightings, u64 hash)
{
	return &sightings->buckets[hash % NR_BUCKETS];
}

/* How many were added after the one with @number. */
static u32 sightings__age(const struct sightings *sightings, u32 number)
{
	return (u32)sightings->nr_added - number;
}

/* A bit for each slot of the bucket that is in use, and if @of_hash, may have @hash. */
static __always_inline u32 sightings__slots(const struct sightings *sightings, u64 hash,
					    bool of_hash)
{
	static const u32 bits[BUCKET_SLOTS] = { 1, 2, 4, 8, 16, 32, 64, 128 };
	const struct sighting_bucket *bucket = sightings__bucket(sightings, hash);
	u32 slots = 0;

	/* With no branch, and if it is not unrolled first, the compiler vectorizes this. */
#pragma GCC unroll 1
	for (int i = 0; i < BUCKET_SLOTS; i++)
		slots |= bits[i] & -(u32)(bucket->numbers[i] != 0) &
			 -(u32)(sightings__age(sightings, bucket->numbers[i]) < MAX_SIGHTINGS) &
			 -(u32)(!of_hash || bucket->tags[i] == (u32)(hash >> 32));
	return slots;
}

static struct access *sightings__sample(const struct sightings *sightings, u32 number)
{
	u32 age = sightings__age(sightings, number);

	return &sightings->ring[(sightings->nr_added - 1 - age) % MAX_SIGHTINGS];
}

void sightings__prefetch(const struct sightings *sightings, u64 hash)
{
	__builtin_prefetch(sightings__bucket(sightings, hash), 1);
}

void sightings__prefetch_sample(const struct sightings *sightings, u64 hash)
{
	const u32 *numbers = sightings__bucket(sightings, hash)->numbers;
	u32 slots = sightings__slots(sightings, hash, /*of_hash=*/true);

	if (slots)
		prefetch_bytes(sightings__sample(sightings, numbers[__builtin_ctz(slots)]),
			       sizeof(struct access));
}

bool sightings__take(struct sightings *sightings, u64 hash,
		     bool (*is_it)(const struct access *access, const void *arg), const void *arg,
		     struct access *to)
{
	u32 slots = sightings__slots(sightings, hash, /*of_hash=*/true);

	for (; slots; slots &= slots - 1) {
		u32 *number = &sightings__bucket(sightings, hash)->numbers[__builtin_ctz(slots)];
		struct access *access = sightings__sample(sightings, *number);

		if (!access->source || !is_it(access, arg))
			continue;
		*to = *access;
		access->source = NULL;
		*number = 0;
		return true;
	}
	return false;
}

const struct access *sightings__oldest(const struct sightings *sightings)
{
	const struct access *oldest = &sightings->ring[sightings->nr_added % MAX_SIGHTINGS];

	return sightings->nr_added >= MAX_SIGHTINGS && oldest->source ? oldest : NULL;
}

bool sightings__add(struct sightings *sightings, u64 hash, const struct access *access)
{
	struct sighting_bucket *bucket = sightings__bucket(sightings, hash);
	int slot = __builtin_ctz(~sightings__slots(sightings, hash, /*of_hash=*/false));

	if (slot == BUCKET_SLOTS)
		return false;
	sightings->ring[sightings->nr_added++ % MAX_SIGHTINGS] = *access;
	bucket->tags[slot] = hash >> 32;
	bucket->numbers[slot] = sightings->nr_added;
	/* The ring is far larger than the cache. */
	prefetch_bytes(&sightings->ring[(sightings->nr_added + 8) % MAX_SIGHTINGS],
		       sizeof(*access));
	return true;
}
