// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include "memloc/estimate/timeline.h"
#include "memloc/model/key.h"

#define MAX_MOMENTS	BIT(16)

/*
 * Which sample of a run is taken. Every second one would always be of the same of two CPUs.
 * A hash is the random number, so that a report can be repeated.
 */
static u64 timeline__draw(const struct timeline *timeline, u64 run, unsigned int bits)
{
	return key__mix(key__mix(timeline->thinning, run), 0) & (BIT_ULL(bits) - 1);
}

const struct access *timeline__pick(struct timeline *timeline, const struct access *accesses,
				    size_t nr)
{
	if (timeline->next < timeline->nr_seen + nr)
		return &accesses[timeline->next - timeline->nr_seen];
	timeline->nr_seen += nr;
	if (nr)
		timeline->end = max(timeline->end, accesses[nr - 1].time);
	return NULL;
}

int timeline__add(struct timeline *timeline, const struct access *access, enum cost cost)
{
	struct moment *all = timeline->all ?: malloc(MAX_MOMENTS * sizeof(*all));

	if (!all)
		return -ENOMEM;
	timeline->all = all;
	if (!timeline->nr)
		timeline->start = access->time;
	/* A sample that has waited for its call stack comes late. */
	timeline->end = max(timeline->end, access->time);
	all[timeline->nr++] = (struct moment){
		.site = access->site,
		.time = timeline->end,
		.period = access->period,
		.level = access->level,
		.weight = access->weight,
		.cost = cost,
		.ops = access->ops,
		.has_address = access->addr,
		.hitm = access->hitm,
	};
	if (timeline->nr == MAX_MOMENTS) {
		timeline->nr /= 2;
		for (size_t i = 0; i < timeline->nr; i++)
			all[i] = all[2 * i + timeline__draw(timeline, i, 1)];
		timeline->thinning++;
	}
	timeline->next = ((u64)timeline->nr << timeline->thinning) +
			 timeline__draw(timeline, timeline->nr, timeline->thinning);
	return 0;
}

void timeline__exit(struct timeline *timeline)
{
	free(timeline->all);
}
