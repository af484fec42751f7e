// SPDX-License-Identifier: GPL-2.0
/* Follows processes and threads, and finds the object behind an address. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/event.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/sample.h"
#include "util/symbol_conf.h"
#include "memloc/model/number_map.h"
#include "memloc/model/region.h"

void locator__init(struct locator *locator)
{
	memset(locator, 0, sizeof(*locator));
	objects__init(&locator->objects);
	spaces__init(&locator->vmas);
	spaces__init(&locator->pieces);
	key_map__init(&locator->by_tid);
	key_map__init(&locator->comms);
	number_map__init(&locator->kernel_code);
}

void locator__exit(struct locator *locator)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&locator->kernel_code), entry, bucket)
		map__put(entry->pvalue);
	hashmap__clear(&locator->kernel_code);
	hashmap__for_each_entry((&locator->comms), entry, bucket)
		free(entry->pvalue);
	hashmap__clear(&locator->comms);
	while (locator->regions) {
		struct region *region = locator->regions;

		locator->regions = region->next;
		map__put(region->code);
		free(region);
	}
	while (locator->tasks) {
		struct task *task = locator->tasks;

		locator->tasks = task->next;
		free(task);
	}
	hashmap__clear(&locator->by_tid);
	spaces__exit(&locator->pieces);
	spaces__exit(&locator->vmas);
	objects__exit(&locator->objects);
}

/* Takes the place of any earlier task with these ids. */
static struct task *locator__add_task(struct locator *locator, u32 pid, u32 tid)
{
	struct task *task = calloc(1, sizeof(*task));
	struct task *leader = pid == tid ? task : locator__findnew_task(locator, pid, pid);

	if (!task || !leader) {
		free(task);
		return NULL;
	}
	task->key = *KEY(pid, tid);
	task->next = locator->tasks;
	locator->tasks = task;
	locator->nr_tasks++;
	locator->recent[tid % ARRAY_SIZE(locator->recent)] = task;
	task->tid = tid;
	task->led = (struct process){ .pid = pid, .comm = "" };
	task->process = &leader->led;
	task->process->threads++;
	if (task != leader)
		memcpy(task->comm, leader->comm, sizeof(task->comm));
	return hashmap__set(&locator->by_tid, &task->key, task, NULL, NULL) ? NULL : task;
}

struct task *locator__findnew_task(struct locator *locator, u32 pid, u32 tid)
{
	struct task **recent = &locator->recent[tid % ARRAY_SIZE(locator->recent)];

	if (!*recent || (*recent)->tid != tid || (*recent)->key.word[0] != pid)
		*recent = key_map__find(&locator->by_tid, KEY(pid, tid)) ?:
			  locator__add_task(locator, pid, tid);
	return *recent;
}

/* A process goes by its leader's name. */
static int locator__name_process(struct locator *locator, struct task *task)
{
	struct key name = {}, *kept;

	if (task->process != &task->led)
		return 0;
	strcpy((char *)&name, task->comm);
	kept = key_map__find(&locator->comms, &name);
	if (!kept) {
		kept = memdup(&name, sizeof(name));
		if (!kept || hashmap__add(&locator->comms, kept, kept)) {
			free(kept);
			return -ENOMEM;
		}
	}
	task->process->comm = (const char *)kept;
	return 0;
}

static int locator__fork(struct locator *locator, const struct perf_record_fork *fork)
{
	struct task *parent, *child;

	/* Synthesized, for a task that was there already. */
	if (fork->header.misc & PERF_RECORD_MISC_FORK_EXEC)
		return locator__findnew_task(locator, fork->pid, fork->tid) ? 0 : -ENOMEM;

	parent = locator__findnew_task(locator, fork->ppid, fork->ptid);
	child = locator__add_task(locator, fork->pid, fork->tid);
	if (!parent || !child)
		return -ENOMEM;

	memcpy(child->comm, parent->comm, sizeof(child->comm));
	if (child->process != parent->process) {
		parent->process->forks++;
		child->process->heap = parent->process->heap;
		child->process->stack = parent->process->stack;
		child->process->program = parent->process->program;
		child->process->program_end = parent->process->program_end;
	}
	return locator__name_process(locator, child);
}

static int locator__comm(struct locator *locator, const struct perf_record_comm *comm)
{
	struct task *task = locator__findnew_task(locator, comm->pid, comm->tid);
	struct process *process;

	if (!task)
		return -ENOMEM;
	snprintf(task->comm, sizeof(task->comm), "%.15s", comm->comm);

	process = task->process;
	if (comm->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		*process = (struct process){ .pid = comm->pid, .comm = process->comm, .threads = 1,
					     .execs = process->execs + 1 };
	return locator__name_process(locator, task);
}

static void locator__task_exit(struct locator *locator, const struct perf_record_fork *exit)
{
	struct task *task = key_map__find(&locator->by_tid, KEY(exit->pid, exit->tid));

	if (!task)
		return;
	task->process->threads--;
	if (exit->pid == exit->tid)
		task->process->exited = true;

	/* Samples that are decoded from a trace can come later. */
	if (task->process->exited && task->process->threads <= 0 &&
	    !symbol_conf.keep_exited_threads) {
		spaces__remove(&locator->vmas, exit->pid);
		spaces__remove(&locator->pieces, exit->pid);
	}
}

int locator__task_event(struct locator *locator, const union perf_event *event)
{
	int err = spaces__update(&locator->vmas, event, 0) ?:
		  spaces__update(&locator->pieces, event, 0);

	if (err)
		return err;
	if (event->header.type == PERF_RECORD_FORK)
		return locator__fork(locator, &event->fork);
	if (event->header.type == PERF_RECORD_COMM)
		return locator__comm(locator, &event->comm);
	locator__task_exit(locator, &event->fork);
	return 0;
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
		       const struct perf_sample *sample, struct place *place)
{
	struct space *space = spaces__findnew(&locator->vmas, sample->pid);
	struct mapping *vma, *mapping;
	struct region *region;

	if (!space)
		return -ENOMEM;
	*place = (struct place){ .position = sample->addr, .owner = space->id };
	if (sample__is_guest(sample))
		return 0;

	/* Whatever the CPU's mode: the kernel also reads and writes user memory. */
	vma = space__find(space, sample->addr);
	if (!vma && is_kernel_address(machine, sample)) {
		place->object = objects__findnew_kernel(&locator->objects);
		place->owner = 0;
		return place->object ? 0 : -ENOMEM;
	}

	mapping = vma;
	if (vma && !mapping__region(vma)->object)
		mapping = space__find(spaces__find(&locator->pieces, sample->pid), sample->addr);
	if (!mapping)
		return 0;

	region = mapping__region(mapping);
	place->position = mapping__offset(mapping, sample->addr);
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

	place->object = objects__findnew_private(&locator->objects, space->id, region, mapping,
						 region->name ?: vma->backing->name);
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

struct site locator__find_code(struct locator *locator, struct machine *machine,
			       const struct perf_sample *sample)
{
	struct space *space = spaces__find(&locator->vmas, sample->pid);
	struct map *map = NULL;

	if (sample->cpumode == PERF_RECORD_MISC_KERNEL && machine__kernel_map(machine)) {
		map = locator__find_kernel_code(locator, machine, sample->ip);
	} else if (sample->cpumode == PERF_RECORD_MISC_USER && space) {
		struct region *region = mapping__region(space__find(space, sample->ip));

		map = region ? region->code : NULL;
	}
	return (struct site){ map, map ? map__map_ip(map, sample->ip) : sample->ip };
}
