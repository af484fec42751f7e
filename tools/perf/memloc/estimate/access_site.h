/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TRAIL_H
#define __PERF_MEMLOC_TRAIL_H

/*
 * A trail is the samples that one instruction left on one piece of data. All
 * estimates are made for trails, once the recording has been read. A row of any
 * view only remembers how much it has of each trail.
 */

#include "memloc/aggregate/rows.h"
#include "memloc/estimate/kept_sample.h"
#include "memloc/estimate/loop.h"

struct alloc_site;
struct recording;
struct symbol;

/**
 * struct trail_key - What tells trails apart.
 * @source: The event that took the samples.
 * @binary: perf's dso that holds the instruction, or NULL.
 * @ip: The instruction's address, as in struct instruction.
 * @object: The object that it accessed. It is NULL for samples with no data address.
 * @variable: The variable in that object, or NULL.
 * @site: Where the heap blocks that it accessed were allocated, or NULL.
 * @hidden: Whether a filter hides the samples. Their data still competes for the caches.
 * @pool: 0, unless the trail has the rare pairs of instruction and data; see trails__pool().
 */
struct trail_key {
	const struct source	*source;
	const void		*binary;
	u64			ip;
	const struct object	*object;
	const struct symbol	*variable;
	const struct alloc_site	*site;
	u32			hidden, pool;
};

/**
 * struct trail - The samples of one instruction on one piece of data.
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
 * @points: Those of its samples that were kept, by thread and then in order of time.
 * @nr_points: How many they are.
 * @loop: What the code says of the instruction.
 * @instruction: A number that all trails of the instruction have, counted from 0.
 * @level: Where most of the data comes from, or COST_UNKNOWN.
 * @pattern: The order of the addresses.
 * @stride: For a sweep, the bytes from one access to the next, or 0 if that is unknown.
 * @speed: For a sweep, the bytes that it advances between two samples, or 0 if unknown.
 * @presence: For such a sweep, the share of its thread's samples that it has while it runs.
 *
 * The fields from @points on, and the split of @cost, are set by trails__judge().
 */
struct trail {
	struct row		row;
	struct trail_key	key;
	struct map		*map;
	const struct field	*field;
	double			cost[COST_MAX];
	u64			unplaced;
	u64			base_pages, huge_pages;
	u64			start, lowest, highest;

	struct point		*points;
	size_t			nr_points;
	struct loop		loop;
	u32			instruction;
	enum cost		level;
	enum pattern		pattern;
	u64			stride;
	float			speed, presence;
};

/**
 * struct trails - All trails of a recording.
 * @recording: What is known of the recording as a whole.
 * @rows: The trails.
 * @points: The samples that are kept.
 * @too_rare: How many samples get no level, because their trail found no room.
 */
struct trails {
	const struct recording	*recording;
	struct rows		rows;
	struct points		points;
	u64			too_rare;
};

/* What trails__add() needs of the reader. */
#define TRAILS_WANT	(WANT_CODE | WANT_VARIABLE | WANT_UNADDRESSED | WANT_HIDDEN)

void trails__init(struct trails *trails, const struct recording *recording);
void trails__exit(struct trails *trails);
/* Counts @accesses, and sets the trail of each. Returns 0 or -ENOMEM. */
int trails__add(struct trails *trails, struct access *accesses, size_t nr);

#define trails__for_each(pos, trails)	rows__for_each(struct trail, pos, &(trails)->rows)

static inline struct instruction trail__code(const struct trail *trail)
{
	return (struct instruction){ trail->map, trail->key.ip };
}

static inline bool trail__sweeps(const struct trail *trail)
{
	return trail->pattern == PATTERN_SEQUENTIAL || trail->pattern == PATTERN_STRIDED;
}

#endif /* __PERF_MEMLOC_TRAIL_H */
