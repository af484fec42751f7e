// SPDX-License-Identifier: GPL-2.0
/* Finds the object behind a data address, and the map behind a code address. */
#include <errno.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/sample.h"
#include "util/symbol_conf.h"
#include "memloc/model/locator.h"
#include "memloc/model/managed.h"
#include "memloc/model/neighbours.h"
#include "memloc/model/number_map.h"
#include "memloc/model/piece.h"
#include "memloc/model/region_facts.h"
#include "memloc/model/vma.h"

void locator__init(struct locator *locator, u64 (*end_of_bss)(const struct object *binary))
{
	tasks__init(&locator->tasks);
	regions__init(&locator->regions);
	locator->regions.end_of_bss = end_of_bss;
	number_map__init(&locator->kernel_code);
}

void locator__exit(struct locator *locator)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&locator->kernel_code), entry, bucket)
		map__put(entry->pvalue);
	hashmap__clear(&locator->kernel_code);
	regions__exit(&locator->regions);
	tasks__exit(&locator->tasks);
}

int locator__task_event(struct locator *locator, const union perf_event *event)
{
	const struct perf_record_fork *fork = &event->fork;
	struct regions *regions = &locator->regions;
	struct task *thread;
	int ended = spaces__update(&regions->vmas, event, 0) ?:
		    spaces__update(&regions->pieces, event, 0) ?:
		    spaces__update(&regions->heaps, event, 0) ?:
		    spaces__update(&regions->generated, event, 0) ?:
		    tasks__update(&locator->tasks, event);

	if (ended < 0)
		return ended;
	/* Samples that are decoded from a trace can come later. */
	if (ended && !symbol_conf.keep_exited_threads)
		regions__forget_process(regions, fork->pid);
	if (event->header.type != PERF_RECORD_FORK || fork->pid != fork->ppid)
		return 0;

	thread = tasks__findnew(&locator->tasks, fork->pid, fork->tid);
	if (!thread)
		return -ENOMEM;
	return pieces__start_thread(regions, &thread->process->landmarks, fork->pid, fork->ptid,
				    fork->time);
}

int locator__mapping_event(struct locator *locator, const union perf_event *event, u64 time,
			   struct map *code)
{
	struct task *leader = tasks__findnew(&locator->tasks, event->mmap.pid, event->mmap.pid);

	if (!leader)
		return -ENOMEM;
	return vmas__add(&locator->regions, &leader->process->landmarks, event, time, code);
}

static bool sample__is_guest(const struct perf_sample *sample)
{
	return sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	       sample->cpumode == PERF_RECORD_MISC_GUEST_USER;
}

/* machine__kernel_ip() would load the kernel's symbols to say the same. */
static bool is_kernel_address(struct machine *machine, const struct perf_sample *sample)
{
	struct map *kernel = machine__kernel_map(machine);

	if (sample->cpumode != PERF_RECORD_MISC_KERNEL)
		return false;
	return (s64)sample->addr < 0 ||
	       (kernel && map__start(kernel) && sample->addr >= map__start(kernel));
}

int locator__find_data(struct locator *locator, struct machine *machine,
		       const struct perf_sample *sample, u64 addr, struct place *place)
{
	struct regions *regions = &locator->regions;
	struct space *space = spaces__findnew(&regions->vmas, sample->pid);
	struct mapping *vma, *mapping;
	struct region *region;

	if (!space)
		return -ENOMEM;
	*place = (struct place){ .position = addr, .owner = space->id, .writable = true };
	if (sample__is_guest(sample))
		return 0;

	/* Whatever the CPU's mode: the kernel also reads and writes user memory. */
	vma = space__find(space, addr);
	if (!vma && is_kernel_address(machine, sample)) {
		place->object = objects__findnew_kernel(&regions->objects);
		place->owner = 0;
		return place->object ? 0 : -ENOMEM;
	}

	if (regions->doubts.nr_mappings &&
	    regions__in_doubt(regions, sample->pid, addr, sample->time))
		return 0;

	mapping = vma;
	if (vma && regions->heaps.nr_mappings)
		mapping = spaces__mapping(&regions->heaps, sample->pid, addr) ?: vma;
	if (vma && mapping == vma && !mapping__region(vma)->object &&
	    pieces__find(regions, sample->pid, addr, &mapping))
		return -ENOMEM;
	if (!mapping)
		return 0;

	region = mapping__region(mapping);
	place->position = mapping__offset(mapping, addr);
	place->writable = !vma->backing->has_flags || (vma->backing->prot & PROT_WRITE);
	if (!region->object || region->copied) {
		place->mapped = vma->backing->time;
		place->renewed = region->renewed;
	}
	if (region->object) {
		place->object = region->object;
		place->origin = region->object;
		if (!region->copied)
			place->owner = 0;
		return 0;
	}

	place->object = regions__object_of(regions, space->id, mapping, vma->backing->name);
	place->origin = region;
	return place->object ? 0 : -ENOMEM;
}

/* The machine drops the map of a BPF program that is unloaded. */
static struct map *locator__find_kernel_code(struct locator *locator, struct machine *machine,
					     u64 ip)
{
	struct map *map, *held = NULL;

	/* Loading symbols can replace the kernel's maps. */
	map__load(machine__kernel_map(machine));
	map = maps__find(machine__kernel_maps(machine), ip);
	if (!map)
		return NULL;
	map__load(map);
	if (!hashmap__find(&locator->kernel_code, RC_CHK_ACCESS(map), &held) &&
	    !hashmap__add(&locator->kernel_code, RC_CHK_ACCESS(map), map))
		return map;
	map__put(map);
	return held;
}

static struct map *locator__find_user_code(struct locator *locator, struct space *space, u64 ip)
{
	const struct mapping *vma = space__find(space, ip);
	const struct region *region = mapping__region(vma);
	const struct task *leader;

	if (!region || !region->code || (region->object && region->object->kind != OBJECT_HUGETLB))
		return region ? region->code : NULL;
	leader = tasks__findnew(&locator->tasks, space->pid, space->pid);
	if (leader)
		region = vma__replaced_code(vma, leader->process->landmarks.program) ?: region;
	return region->code;
}

struct instruction locator__find_code(struct locator *locator, struct machine *machine, u32 pid,
				      u8 cpumode, u64 ip)
{
	struct space *space = spaces__find(&locator->regions.vmas, pid);
	struct map *map = NULL;

	if (cpumode == PERF_RECORD_MISC_KERNEL && machine__kernel_map(machine))
		map = locator__find_kernel_code(locator, machine, ip);
	else if (cpumode == PERF_RECORD_MISC_USER && space)
		map = locator__find_user_code(locator, space, ip);
	if (map && locator->regions.generated.nr_mappings &&
	    map__mapping_type(map) == MAPPING_TYPE__IDENTITY)
		ip = regions__generated_address(&locator->regions, pid, map, ip);
	return (struct instruction){ map, map ? map__map_ip(map, ip) : ip };
}
