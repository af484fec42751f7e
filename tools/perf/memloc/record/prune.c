// SPDX-License-Identifier: GPL-2.0
/*
 * No record reports munmap() or the end of a process's last thread, so the
 * system is asked now and then. What is gone is dropped only on the next run:
 * records that still refer to it may be waiting in the ring buffers.
 */
#include <errno.h>
#include <signal.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "util/time-utils.h"
#include "util/util.h"
#include "memloc/model/space.h"
#include "memloc/record/proc.h"
#include "memloc/record/prune.h"

#define PRUNE_INTERVAL	NSEC_PER_SEC
/* The kernel reuses addresses, so few programs leave many unmapped ranges behind. */
#define PRUNE_MAPPINGS	16384

/**
 * struct stale - A process or a mapping that is gone.
 * @pid: The process.
 * @space: The id of its address space, since the pid may be used again.
 * @whole: The whole process is gone, and not one mapping.
 * @start: The mapping's address.
 * @time: The time of the mapping's record, since the address may be used again.
 */
struct stale {
	u32	pid;
	u64	space;
	bool	whole;
	u64	start, time;
};

static int pruner__add(struct pruner *pruner, const struct space *space,
		       const struct mapping *mapping)
{
	if (realloc_array_as_needed(pruner->stale, pruner->allocated, pruner->nr_stale, NULL))
		return -ENOMEM;
	pruner->stale[pruner->nr_stale++] = (struct stale){
		.pid = space->pid,
		.space = space->id,
		.whole = !mapping,
		.start = mapping ? mapping->start : 0,
		.time = mapping ? mapping->backing->time : 0,
	};
	return 0;
}

static int pruner__find_unmapped(struct pruner *pruner, const struct space *space,
				 struct machine *machine)
{
	const struct mapping *mapping = NULL, *live;
	struct spaces now;
	int err = 0;

	spaces__init(&now);
	if (spaces__read_proc(&now, machine, space->pid, space->pid))
		mapping = space__find_from(space, 0);

	for (; mapping && !err; mapping = mapping__next(mapping)) {
		live = space__find_from(spaces__find(&now, space->pid), mapping->start);
		if (!live || live->start >= mapping->end)
			err = pruner__add(pruner, space, mapping);
	}
	spaces__exit(&now);
	return err;
}

static void stale__drop(const struct stale *stale, struct spaces *spaces)
{
	struct space *space = spaces__find(spaces, stale->pid);
	struct mapping *mapping;

	if (!space || space->id != stale->space)
		return;
	mapping = space__find(space, stale->start);
	if (stale->whole)
		spaces__remove(spaces, stale->pid);
	else if (mapping && mapping->backing->time == stale->time)
		space__unmap(space, mapping->start, mapping->end);
}

int pruner__run(struct pruner *pruner, struct spaces *spaces, struct machine *machine)
{
	bool thorough = pruner->new_mappings >= PRUNE_MAPPINGS;
	struct hashmap_entry *entry;
	size_t bucket;
	int err = 0;

	if (rdclock() < pruner->next)
		return 0;

	for (size_t i = 0; i < pruner->nr_stale; i++)
		stale__drop(&pruner->stale[i], spaces);
	pruner->nr_stale = 0;

	hashmap__for_each_entry((&spaces->by_pid), entry, bucket) {
		const struct space *space = entry->pvalue;

		if (kill(space->pid, 0) && errno == ESRCH)
			err = err ?: pruner__add(pruner, space, NULL);
		else if (thorough)
			err = err ?: pruner__find_unmapped(pruner, space, machine);
	}
	if (thorough)
		pruner->new_mappings = 0;
	pruner->next = rdclock() + PRUNE_INTERVAL;
	return err;
}

void pruner__exit(struct pruner *pruner)
{
	zfree(&pruner->stale);
}
