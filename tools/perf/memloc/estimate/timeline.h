/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TIMELINE_H
#define __PERF_MEMLOC_TIMELINE_H

/*
 * Access sites add up the whole run. The timeline remembers when they had their samples.
 * Of a long recording it holds one random sample from each run of a few (stratified
 * sampling), and so, unlike the kept samples, it has no gaps.
 */

#include "memloc/estimate/cost.h"
#include "memloc/read/access.h"

/**
 * struct moment - A sample on the timeline.
 * @site: Its access site, or NULL if its event measures no cost.
 * @time: When it was taken. It is never before that of the moment before.
 * @period: As in struct access.
 * @level: As in struct access.
 * @weight: As in struct access.
 * @cost: What it was spent on, or COST_MAX if that takes an estimate.
 * @ops: As in struct access.
 * @has_address: Whether it has a data address.
 * @hitm: As in struct access.
 */
struct moment {
	const struct access_site	*site;
	u64				time, period, level;
	u32				weight;
	u8				cost, ops;
	bool				has_address, hitm;
};

/**
 * struct timeline - The moments of a recording. All zeroes is an empty one.
 * @all: The moments, in order of time.
 * @nr: How many there are.
 * @thinning: Each stands for 2 to this power of samples.
 * @nr_seen: How many samples there have been before the present batch.
 * @next: The number of the sample that is to be the next moment.
 * @start: The time of the first sample.
 * @end: That of the last.
 */
struct timeline {
	struct moment	*all;
	size_t		nr;
	unsigned int	thinning;
	u64		nr_seen, next, start, end;
};

/*
 * Picks from a batch of @nr @accesses the next for timeline__add(). Call it until it
 * returns NULL. The samples that are not picked cost nothing.
 */
const struct access *timeline__pick(struct timeline *timeline, const struct access *accesses,
				    size_t nr);
/* Returns 0 or -ENOMEM. */
int timeline__add(struct timeline *timeline, const struct access *access, enum cost cost);
void timeline__exit(struct timeline *timeline);

#endif /* __PERF_MEMLOC_TIMELINE_H */
