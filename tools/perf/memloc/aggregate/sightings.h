/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SIGHTINGS_H
#define __PERF_MEMLOC_SIGHTINGS_H

/*
 * Most cache lines of scattered data are sampled once, which shows no contention,
 * and a row for each costs far more than that sample. So a line's first sample
 * only waits here, in a ring of the latest, until a second one comes.
 */

#include "memloc/read/access.h"

#define MAX_SIGHTINGS	200000

/**
 * struct sightings - The first samples of keys that have no row. All zeroes is an empty one.
 * @ring: The samples. One that has been taken out has no source.
 * @buckets: Where in @ring they are, by the hash of their key.
 * @nr_added: How many have ever been added.
 */
struct sightings {
	struct access		*ring;
	struct sighting_bucket	*buckets;
	u64			nr_added;
};

int sightings__init(struct sightings *sightings);
void sightings__exit(struct sightings *sightings);

/* These fetch what sightings__take() will need. The second reads what the first has fetched. */
void sightings__prefetch(const struct sightings *sightings, u64 hash);
void sightings__prefetch_sample(const struct sightings *sightings, u64 hash);

/* Takes out the sample with @hash that @is_it picks, and copies it to @to. False if none. */
bool sightings__take(struct sightings *sightings, u64 hash,
		     bool (*is_it)(const struct access *access, const void *arg), const void *arg,
		     struct access *to);

/* The sample that the next one to be added will push out, or NULL. */
const struct access *sightings__oldest(const struct sightings *sightings);

/* Returns false, and changes nothing, if there is no room under @hash. */
bool sightings__add(struct sightings *sightings, u64 hash, const struct access *access);

#endif /* __PERF_MEMLOC_SIGHTINGS_H */
