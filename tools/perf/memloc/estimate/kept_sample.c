// SPDX-License-Identifier: GPL-2.0
/* Keeps a bounded selection of the samples, in unbroken stretches. */
#include <errno.h>
#include <stdlib.h>
#include <linux/bits.h>
#include <linux/time64.h>
#include "memloc/estimate/kept_sample.h"

#define MAX_POINTS	BIT(17)
#define STRETCH		2048
/* A virtual CPU that the host holds up gives a short run of samples at one address. */
#define MAX_ECHOES	3

/* A hash decides, so that a report can be repeated and no rhythm of the program matters. */
static bool points__keep(const struct points *points, u64 serial)
{
	return !(key__mix(key__mix(0, serial / STRETCH), 0) & (BIT_ULL(points->thinning) - 1));
}

static void points__thin(struct points *points)
{
	size_t kept = 0;

	points->thinning++;
	for (size_t i = 0; i < points->nr; i++) {
		if (points__keep(points, points->all[i].serial))
			points->all[kept++] = points->all[i];
	}
	points->nr = kept;
}

static bool points__in_company(struct points *points, const struct access *access)
{
	u64 recent = source__measures_time(access->source) ? 2 * access->period : NSEC_PER_MSEC;
	struct sighting *latest = points->latest;

	if (access->cpu != latest[0].cpu)
		latest[1] = latest[0];
	latest[0] = (struct sighting){ access->cpu, access->time, access->task };
	return latest[1].task && latest[1].task != access->task &&
	       access->time - latest[1].time <= recent;
}

int points__add(struct points *points, const struct access *access, struct trail *trail)
{
	struct thread_clock_key key = { access->source, access->task };
	struct thread_clock *clock = set__count(&points->threads, key, 1, 0);
	bool in_company = points__in_company(points, access);
	const struct place *place = &access->place;
	u64 serial;

	if (!clock)
		return -ENOMEM;
	clock->repeats = access->addr == clock->last_addr ? clock->repeats + 1 : 0;
	clock->last_addr = access->addr;
	if (!trail || (clock->repeats && clock->repeats <= MAX_ECHOES))
		return 0;

	serial = points->nr_seen++;
	while (points->nr == MAX_POINTS)
		points__thin(points);
	if (!points__keep(points, serial))
		return 0;
	if (!points->all)
		points->all = calloc(MAX_POINTS, sizeof(*points->all));
	if (!points->all)
		return -ENOMEM;

	points->all[points->nr++] = (struct point){
		.trail = trail,
		.area = key__mix(key__mix(0, place->object ? place->object->id : 0), place->owner),
		.position = place->position,
		.serial = serial,
		.thread = clock->member.order,
		.tick = clock->member.samples,
		.cpu = access->cpu,
		.is_private = place->owner ||
			      (place->object && place->object->identity == IDENTITY_PROCESS),
		.writes = access->ops & ACCESS_STORE,
		.upcoming = access->how == TIMER_ADDR_UPCOMING,
		.in_company = in_company,
		.level = COST_UNKNOWN,
		.crowding = 1,
	};
	return 0;
}

void points__exit(struct points *points)
{
	free(points->all);
	set__clear(&points->threads.set);
}
