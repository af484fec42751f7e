// SPDX-License-Identifier: GPL-2.0
/* Keeps a bounded selection of the samples, in unbroken stretches. */
#include <errno.h>
#include <stdlib.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include "memloc/estimate/kept_sample.h"

#define MAX_SAMPLES	BIT(17)
#define STRETCH		2048
/* A virtual CPU that the host holds up gives a short run of samples at one address. */
#define MAX_ECHOES	3

/* A hash decides, so that a report can be repeated and no rhythm of the program matters. */
static bool kept_samples__keep(const struct kept_samples *kept, u64 serial)
{
	return !(key__mix(key__mix(0, serial / STRETCH), 0) & (BIT_ULL(kept->thinning) - 1));
}

static void kept_samples__thin(struct kept_samples *kept)
{
	size_t nr = 0;

	kept->thinning++;
	for (size_t i = 0; i < kept->nr; i++) {
		if (kept_samples__keep(kept, kept->all[i].serial))
			kept->all[nr++] = kept->all[i];
	}
	kept->nr = nr;
}

static bool kept_samples__in_company(struct kept_samples *kept, const struct access *access)
{
	u64 recent = source__measures_time(access->source) ? 2 * access->period : NSEC_PER_MSEC;
	struct sighting *latest = kept->latest;

	if (access->cpu != latest[0].cpu)
		latest[1] = latest[0];
	latest[0] = (struct sighting){ access->cpu, access->time, access->task, 0 };
	if (access->addr)
		latest[0].line = line_id(area_of(access->place.object, access->place.owner),
					 access->place.position);
	return latest[1].task && latest[1].task != access->task &&
	       access->time - latest[1].time <= recent;
}

/*
 * A sweep waits most at the start of each page, but its other lines fill the caches just the
 * same. So its sample stands for one of the accesses that the loop is about to make.
 */
static u64 draw_position(const struct access *access, u64 serial)
{
	u64 left = access->iterations > 3 && access->iterations < 32 ?
		   BIT_ULL(access->iterations - 3) : 0;

	if (!access->step || !left || llabs(access->step) > SZ_4K)
		return access->place.position;
	left = min(left, SZ_4K / (u64)llabs(access->step));
	return access->place.position + key__mix(key__mix(0, serial), 0) % left * access->step;
}

int kept_samples__add(struct kept_samples *kept, const struct access *access,
		      struct access_site *site)
{
	struct thread_clock_key key = { access->source, access->task };
	struct thread_clock *clock = set__count(&kept->threads, key, 1, 0);
	bool in_company = kept_samples__in_company(kept, access);
	const struct place *place = &access->place;
	const struct sighting *latest = kept->latest;
	bool has_peer;
	u64 serial;

	if (!clock)
		return -ENOMEM;
	has_peer = in_company &&
		   2 * (access->time - latest[1].time) <= access->time - clock->last_time;
	kept->nr_samples++;
	clock->last_time = access->time;
	clock->repeats = access->addr == clock->last_addr ? clock->repeats + 1 : 0;
	clock->last_addr = access->addr;
	if (!site || (clock->repeats && clock->repeats <= MAX_ECHOES))
		return 0;

	serial = kept->nr_seen++;
	while (kept->nr == MAX_SAMPLES)
		kept_samples__thin(kept);
	if (!kept_samples__keep(kept, serial))
		return 0;
	if (!kept->all)
		kept->all = calloc(MAX_SAMPLES, sizeof(*kept->all));
	if (!kept->all)
		return -ENOMEM;

	kept->all[kept->nr++] = (struct kept_sample){
		.site = site,
		.area = area_of(place->object, place->owner),
		.position = place->position,
		.drawn = draw_position(access, serial),
		.serial = serial,
		.nth = kept->nr_samples,
		.time = access->time,
		.step = access->step,
		.thread = clock->member.order,
		.tick = clock->member.samples,
		.cpu = access->cpu,
		.is_private = place->owner ||
			      (place->object && place->object->identity == IDENTITY_PROCESS),
		.writes = access->ops & ACCESS_STORE,
		.upcoming = access->how == TIMER_ADDR_UPCOMING,
		.in_company = in_company,
		.has_peer = has_peer,
		.meets_peer = has_peer && latest[0].line == latest[1].line,
		.iterations = access->iterations,
		.progress = access->progress,
		.l2_sharers = 1,
		.level = COST_UNKNOWN,
		.crowding = 1,
	};
	return 0;
}

void kept_samples__exit(struct kept_samples *kept)
{
	free(kept->all);
	set__clear(&kept->threads.set);
}
