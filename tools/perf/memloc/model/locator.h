/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LOCATOR_H
#define __PERF_MEMLOC_LOCATOR_H

#include "memloc/model/place.h"
#include "memloc/model/region.h"
#include "memloc/model/task.h"

struct machine;
struct perf_sample;

/**
 * struct locator - Follows a recording's records, to say at each moment what an address is.
 * @tasks: The processes and threads.
 * @regions: Their memory.
 * @kernel_code: The kernel's maps that instructions point to, to keep them alive.
 */
struct locator {
	struct tasks	tasks;
	struct regions	regions;
	struct hashmap	kernel_code;
};

/* @end_of_bss is as in struct regions. */
void locator__init(struct locator *locator, u64 (*end_of_bss)(const struct object *binary));
void locator__exit(struct locator *locator);

/* Takes a COMM, FORK or EXIT record. */
int locator__task_event(struct locator *locator, const union perf_event *event);
/* Takes a record of a user mapping. @code is perf's map for it, if it is executable. */
int locator__mapping_event(struct locator *locator, const union perf_event *event, u64 time,
			   struct map *code);

int locator__find_data(struct locator *locator, struct machine *machine,
		       const struct perf_sample *sample, u64 addr, struct place *place);
/* @cpumode is a PERF_RECORD_MISC_* mode. The map lives as long as the locator. */
struct instruction locator__find_code(struct locator *locator, struct machine *machine, u32 pid,
				      u8 cpumode, u64 ip);

static inline u64 locator__nr_mappings(const struct locator *locator)
{
	const struct regions *regions = &locator->regions;

	return regions->nr + regions->vmas.nr_mappings + regions->pieces.nr_mappings +
	       regions->heaps.nr_mappings + regions->generated.nr_mappings;
}

#endif /* __PERF_MEMLOC_LOCATOR_H */
