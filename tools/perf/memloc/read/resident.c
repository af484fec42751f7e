// SPDX-License-Identifier: GPL-2.0
/* Turns the recorder's probes of a few pages into the resident bytes of each object. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "util/sample.h"
#include "memloc/model/locator.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/resident_fact.h"
#include "memloc/read/filter.h"
#include "memloc/read/resident.h"

/* An object needs this many probes, over this part of it. One mapping can hold many objects. */
#define MIN_PROBES	16
#define COVERED		0.9
/* A shell or a launcher with this part of the memory does not make it several processes. */
#define MINOR_PROCESS	0.1

/* One reading can have several mappings of an object. */
static void object__add_probe(struct object *object, u64 reading, u64 stride, bool is_present)
{
	struct object_probes *probes = &object->probes;
	u64 size = object->end - object->start;

	if (probes->reading != reading)
		*probes = (struct object_probes){ .reading = reading };
	probes->probed += stride;
	probes->present += is_present ? stride : 0;
	if (probes->probed >= COVERED * size && stride <= size / MIN_PROBES)
		object->resident = max(object->resident, min(probes->present, size));
}

int resident_set__apply(struct resident_set *set, const struct fact *fact,
			struct locator *locator, struct machine *machine)
{
	const struct perf_sample sample = {
		.pid = fact->pid, .time = fact->time, .cpumode = PERF_RECORD_MISC_USER,
	};
	struct resident_fact resident;
	struct place place;

	fact__numbers(fact, &resident, sizeof(resident));
	if (fact->pid != set->pid)
		set->others = max(set->others, min(set->bytes, resident.process));
	if (resident.process > set->bytes) {
		set->pid = fact->pid;
		set->bytes = resident.process;
	}
	for (unsigned int i = 0; resident.stride && i < RESIDENT_PROBES; i++) {
		if (locator__find_data(locator, machine, &sample,
				       resident_fact__address(&resident, i), &place))
			return -ENOMEM;
		if (place.object)
			object__add_probe(place.object, key__mix(fact->time, fact->pid),
					  resident.stride, resident.present[i / 64] >> i % 64 & 1);
	}
	return 0;
}

u64 resident_set__bytes(const struct resident_set *set, const struct filter *filter)
{
	/* These may have chosen the minor process. */
	bool has_doubt = filter->tids || filter->comms || filter->cpus;

	return set->others > (has_doubt ? 0 : MINOR_PROCESS * set->bytes) ? 0 : set->bytes;
}
