/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ACCESS_SITE_H
#define __PERF_MEMLOC_ACCESS_SITE_H

/*
 * An access site is one instruction together with one piece of data that it accesses.
 * All estimates are made for access sites, once the recording has been read. A row of
 * any view only remembers how much of each site's time it has.
 */

#include "memloc/aggregate/rows.h"
#include "memloc/estimate/kept_sample.h"
#include "memloc/estimate/loop.h"

struct alloc_site;
struct recording;
struct symbol;

/**
 * struct access_site_key - What tells access sites apart.
 * @source: The event that took the samples.
 * @binary: perf's dso that holds the instruction, or NULL.
 * @ip: The instruction's address, as in struct instruction.
 * @object: The object that it accessed. It is NULL for samples with no data address.
 * @variable: The variable in that object, or NULL.
 * @alloc: Where the heap blocks that it accessed were allocated, or NULL.
 * @hidden: Whether a filter hides the samples. Their data still competes for the caches.
 * @overflow: 0, or in a site that stands for many rare ones, 1 more than its enum cost.
 */
struct access_site_key {
	const struct source	*source;
	const void		*binary;
	u64			ip;
	const struct object	*object;
	const struct symbol	*variable;
	const struct alloc_site	*alloc;
	u32			hidden, overflow;
};

/**
 * struct access_site - The samples of one instruction on one piece of data.
 * @row: How many they are.
 * @key: The instruction and the data.
 * @map: A map of the instruction.
 * @field: The member that it accesses, if that was asked of the reader and is known.
 * @cost: The sum of their periods, split by what it was spent on.
 * @unplaced: The part of that sum which has an address, and is not in @cost yet.
 * @base_pages: How many of them are known to lie in base pages.
 * @huge_pages: How many are known to lie in huge pages.
 * @start: The position at which the variable, block or object of its first sample starts.
 * @lowest: The lowest position that was sampled.
 * @highest: The highest.
 * @kept: Those of its samples that were kept, by thread and then in order of time.
 * @nr_kept: How many they are.
 * @loop: What the code says of the instruction.
 * @instruction: A number that all access sites of the instruction have, counted from 0.
 * @level: Where most of the data comes from, or COST_UNKNOWN.
 * @pattern: The order of the addresses.
 * @stride: For a sweep, the bytes from one access to the next, or 0 if that is unknown.
 * @speed: For a sweep, the bytes that it advances between two samples, or 0 if unknown.
 * @presence: For such a sweep, the share of its thread's samples that it has while it runs.
 *
 * The fields from @kept on, and the split of @cost, are set by access_sites__judge().
 */
struct access_site {
	struct row		row;
	struct access_site_key	key;
	struct map		*map;
	const struct field	*field;
	double			cost[COST_MAX];
	u64			unplaced;
	u64			base_pages, huge_pages;
	u64			start, lowest, highest;

	struct kept_sample		*kept;
	size_t			nr_kept;
	struct loop		loop;
	u32			instruction;
	enum cost		level;
	enum pattern		pattern;
	u64			stride;
	float			speed, presence;
};

/**
 * struct access_sites - All access sites of a recording.
 * @recording: What is known of the recording as a whole.
 * @rows: The access sites.
 * @kept: The samples that are kept.
 * @too_rare: How many samples get no level, because their access site found no room.
 */
struct access_sites {
	const struct recording	*recording;
	struct rows		rows;
	struct kept_samples		kept;
	u64			too_rare;
};

/* What access_sites__add() needs of the reader. */
#define ACCESS_SITES_WANT	(WANT_CODE | WANT_VARIABLE | WANT_UNADDRESSED | WANT_HIDDEN)

void access_sites__init(struct access_sites *sites, const struct recording *recording);
void access_sites__exit(struct access_sites *sites);
/* Counts @accesses, and sets the access site of each. Returns 0 or -ENOMEM. */
int access_sites__add(struct access_sites *sites, struct access *accesses, size_t nr);

#define access_sites__for_each(pos, sites) rows__for_each(struct access_site, pos, &(sites)->rows)

static inline struct instruction access_site__code(const struct access_site *site)
{
	return (struct instruction){ site->map, site->key.ip };
}

static inline bool access_site__sweeps(const struct access_site *site)
{
	return site->pattern == PATTERN_SEQUENTIAL || site->pattern == PATTERN_STRIDED;
}

#endif /* __PERF_MEMLOC_ACCESS_SITE_H */
