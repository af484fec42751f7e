// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/sizes.h>
#include "memloc/aggregate/arena.h"
#include "memloc/aggregate/sightings.h"
#include "memloc/model/prefetch.h"

#define NR_BUCKETS	SZ_64K
#define BUCKET_SLOTS	8

/* One cache line. A slot is free if its number is 0, or if the ring has gone round since. */
struct sighting_bucket {
	struct sighting_slot {
		u32	tag;		/* the bits of the hash that do not select the bucket */
		u32	number;		/* @nr_added, with this one */
	} slots[BUCKET_SLOTS];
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
}

static struct sighting_slot *sightings__slots(const struct sightings *sightings, u64 hash)
{
	return sightings->buckets[hash % NR_BUCKETS].slots;
}

/* How many were added after the one in @slot. For a free one, the most that there can be. */
static u32 sightings__age(const struct sightings *sightings, const struct sighting_slot *slot)
{
	return ((u32)sightings->nr_added - slot->number) | -(u32)!slot->number;
}

void sightings__prefetch(const struct sightings *sightings, u64 hash)
{
	__builtin_prefetch(sightings__slots(sightings, hash), 1);
}

/* The sample that @slot leads to, if that may have @hash. */
static struct access *sightings__sample(const struct sightings *sightings,
					const struct sighting_slot *slot, u64 hash)
{
	u32 age = sightings__age(sightings, slot);

	if (slot->tag != hash >> 32 || age >= MAX_SIGHTINGS)
		return NULL;
	return &sightings->ring[(sightings->nr_added - 1 - age) % MAX_SIGHTINGS];
}

void sightings__prefetch_sample(const struct sightings *sightings, u64 hash)
{
	const struct sighting_slot *slots = sightings__slots(sightings, hash);

	for (const struct sighting_slot *slot = slots; slot < slots + BUCKET_SLOTS; slot++) {
		const struct access *access = sightings__sample(sightings, slot, hash);

		if (access)
			prefetch_bytes(access, sizeof(*access));
	}
}

bool sightings__take(struct sightings *sightings, u64 hash,
		     bool (*is_it)(const struct access *access, const void *arg), const void *arg,
		     struct access *to)
{
	struct sighting_slot *slots = sightings__slots(sightings, hash);

	for (struct sighting_slot *slot = slots; slot < slots + BUCKET_SLOTS; slot++) {
		struct access *access = sightings__sample(sightings, slot, hash);

		if (!access || !access->source || !is_it(access, arg))
			continue;
		*to = *access;
		access->source = NULL;
		slot->number = 0;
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
	struct sighting_slot *slots = sightings__slots(sightings, hash);
	unsigned int free_slots = 0;

	/* Which slot is free cannot be guessed, so do not branch on that. */
	for (int i = 0; i < BUCKET_SLOTS; i++)
		free_slots |= (sightings__age(sightings, &slots[i]) >= MAX_SIGHTINGS) << i;
	if (!free_slots)
		return false;
	sightings->ring[sightings->nr_added++ % MAX_SIGHTINGS] = *access;
	slots[__builtin_ctz(free_slots)] =
		(struct sighting_slot){ hash >> 32, sightings->nr_added };
	return true;
}
