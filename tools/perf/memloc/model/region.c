// SPDX-License-Identifier: GPL-2.0
/*
 * Turns mapping records into regions.
 *
 * A record describes a whole VMA, after the kernel has merged it with its
 * neighbours, and munmap leaves no record. So two arrays that were allocated
 * one after the other look like one that grew. Comparing each anonymous record
 * with the VMAs that it replaces tells which part of it is new: that is a piece.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include "util/event.h"
#include "util/map.h"
#include "memloc/model/region.h"

/* How far above the program the kernel may put the heap; see arch_randomize_brk(). */
#define BRK_RANGE	SZ_1G
#define ROUND_ADDRESS	SZ_1M
/* Bounds the work for one record in a VMA of very many pieces. */
#define MAX_RENEWED	64

/* A record while it is applied. The VMAs are still those from before it. */
struct change {
	struct locator	*locator;
	struct process	*process;
	struct space	*vmas, *pieces;
	struct mapping	*vma;
};

static struct region *region__new(struct locator *locator)
{
	struct region *region = calloc(1, sizeof(*region));

	if (region) {
		region->next = locator->regions;
		locator->regions = region;
		locator->nr_regions++;
	}
	return region;
}

#define for_each_replaced(old, change)						\
	for (old = space__find_from((change)->vmas, (change)->vma->start);	\
	     old && old->start < (change)->vma->end; old = mapping__next(old))

static int add_piece(struct change *change, u64 start, u64 end, struct region *region)
{
	struct mapping piece = { .start = start, .end = end };
	int err;

	piece.backing = region ? calloc(1, sizeof(*piece.backing) + 1) : NULL;
	if (!piece.backing)
		return -ENOMEM;
	piece.pgoff = start - region->bias;
	piece.backing->refs = 1;
	piece.backing->priv = region;
	err = space__map(change->pieces, &piece);
	backing__put(piece.backing);
	return err;
}

/* The heap and the stack are one region each, however they grow and shrink. */
static int add_named_piece(struct change *change, u64 start, u64 end, struct region **region,
			   const char *name)
{
	if (!*region)
		*region = region__new(change->locator);
	if (*region)
		(*region)->name = name;
	return add_piece(change, start, end, *region);
}

/* The kernel gives the first piece of the heap no name, as it has not set brk yet. */
static bool starts_heap(const struct change *change, u64 start)
{
	const struct process *process = change->process;
	const struct backing *backing = change->vma->backing;

	if (process->heap || !process->program || process->program->kind != OBJECT_BINARY ||
	    !backing->time || backing->prot != (PROT_READ | PROT_WRITE))
		return false;
	/* A round address is one that the program chose. */
	return start - process->program_end <= BRK_RANGE && start % ROUND_ADDRESS;
}

/* Gives a region to a part of an anonymous VMA that was not there before. */
static int add_new_part(struct change *change, u64 start, u64 end)
{
	struct process *process = change->process;
	struct mapping *vma = change->vma, *below = NULL, *above = NULL;
	struct region *data = process->data;

	if (start >= end)
		return 0;

	if (data && start == process->data_end) {
		process->data = NULL;
		if (data->object == process->program)
			process->program_end = end;
		data->object->end = max(data->object->end, end - data->bias);
		return add_piece(change, start, end, data);
	}
	if (starts_heap(change, start))
		return add_named_piece(change, start, end, &process->heap, "[heap]");

	if (start > vma->start)
		below = space__find(change->pieces, start - 1);
	if (end < vma->end)
		above = space__find(change->pieces, end);

	/* New mappings are placed top down. What appears at the top has grown, as arenas do. */
	if (below && !mapping__region(below)->object &&
	    (!above || mapping__region(above) == mapping__region(below)))
		return add_piece(change, below->start, end, mapping__region(below));
	return add_piece(change, start, end, region__new(change->locator));
}

/* Whether the memory of @old lives on in the anonymous @vma that overlaps it. */
static bool survives(const struct mapping *old, const struct mapping *vma)
{
	if (mapping__region(old)->object || !old->backing->prot)
		return false;
	/* The offset is the address that the memory first had, so it tells what was moved here. */
	if (old->backing->time && old->pgoff && vma->pgoff &&
	    old->start - old->pgoff != vma->start - vma->pgoff)
		return false;
	/* mprotect() */
	if (old->backing->prot != vma->backing->prot)
		return vma->backing->prot;
	/* A merge takes in a whole VMA at either end. Any other has been unmapped. */
	return (old->start == vma->start && old->end <= vma->end) ||
	       (old->end == vma->end && old->start >= vma->start);
}

static int add_heap(struct change *change)
{
	struct process *process = change->process;
	struct mapping *vma = change->vma, *first = space__find(change->pieces, vma->start);
	u64 start = vma->start;

	/* Without address randomization, the heap and the .bss are one VMA. */
	if (first && mapping__region(first)->object)
		start = first->end;
	if (start >= vma->end)
		return 0;
	return add_named_piece(change, start, vma->end, &process->heap, "[heap]");
}

/* A record that adds nothing and changes nothing: some of it was freed and mapped again. */
static void renew(struct change *change)
{
	const struct mapping *vma = change->vma, *old = space__find(change->vmas, vma->start);
	struct mapping *piece = space__find(change->pieces, vma->start);

	if (!old || old->start != vma->start || old->end != vma->end ||
	    old->backing->prot != vma->backing->prot)
		return;
	for (int i = 0; piece && piece->start < vma->end && i < MAX_RENEWED; i++) {
		mapping__region(piece)->renewed = vma->backing->time;
		piece = mapping__next(piece);
	}
}

static int add_anonymous(struct change *change)
{
	struct mapping *vma = change->vma, *old;
	u64 done = vma->start;

	if (!strcmp(vma->backing->name, "[heap]"))
		return add_heap(change);
	if (!strcmp(vma->backing->name, "[stack]"))
		return add_named_piece(change, vma->start, vma->end, &change->process->stack,
				       "[stack]");

	renew(change);
	for_each_replaced(old, change) {
		if (!survives(old, vma))
			continue;
		if (add_new_part(change, done, old->start))
			return -ENOMEM;
		done = old->end;
	}
	return add_new_part(change, done, vma->end);
}

static bool may_be_copied(const struct change *change, const struct region *region)
{
	const struct backing *backing = change->vma->backing;
	struct mapping *old;

	if (backing->flags & MAP_SHARED)
		return false;
	/* The vDSO's data differs between time namespaces. */
	if (!backing->has_flags || (backing->prot & PROT_WRITE) ||
	    region->object->kind == OBJECT_KERNEL || region->object->kind == OBJECT_HUGETLB)
		return true;
	/* Read-only now, but the loader may have relocated it before the recording began. */
	if (!backing->time && region->object->kind == OBJECT_BINARY &&
	    !(backing->prot & PROT_EXEC))
		return true;

	for_each_replaced(old, change) {
		const struct region *was = mapping__region(old);

		if (was->copied && was->object == region->object && was->bias == region->bias)
			return true;
	}
	return false;
}

static int add_file(struct change *change, struct region *region)
{
	struct process *process = change->process;
	struct mapping *vma = change->vma;
	struct object *object = objects__findnew_mapped(&change->locator->objects, vma);

	if (!object)
		return -ENOMEM;
	if (!object->map)
		object->map = map__get(region->code);
	region->object = object;
	region->bias = vma->start - vma->pgoff;
	region->copied = may_be_copied(change, region);

	if (!process->program)
		process->program = object;
	if (process->program == object)
		process->program_end = max(process->program_end, vma->end);

	/* Loaders map the .bss straight after the data, in space and in time. */
	process->data = NULL;
	if (object->kind == OBJECT_BINARY && region->copied && (vma->backing->prot & PROT_WRITE)) {
		process->data = region;
		process->data_end = vma->end;
	}
	return space__unmap(change->pieces, vma->start, vma->end);
}

static int add_vma(struct change *change, struct map *code)
{
	/* A program can map and unmap these without end, and there is nothing to keep. */
	static struct region anonymous_data;
	struct backing *backing = change->vma->backing;
	bool anonymous = backing__is_anonymous(backing);
	struct region *region = anonymous && !code ? &anonymous_data : region__new(change->locator);

	if (!region)
		return -ENOMEM;
	region->code = map__get(code);
	backing->priv = region;
	return anonymous ? add_anonymous(change) : add_file(change, region);
}

int locator__mapping_event(struct locator *locator, const union perf_event *event, u64 time,
			   struct map *code)
{
	struct task *leader = locator__findnew_task(locator, event->mmap.pid, event->mmap.pid);
	struct mapping vma;
	struct change change = {
		.locator = locator,
		.vmas = spaces__findnew(&locator->vmas, event->mmap.pid),
		.pieces = spaces__findnew(&locator->pieces, event->mmap.pid),
		.vma = &vma,
	};
	int err;

	if (!leader || !change.vmas || !change.pieces)
		return -ENOMEM;
	err = mapping__from_record(&vma, event, time);
	if (err || !vma.backing)
		return err;

	change.process = leader->process;
	err = add_vma(&change, code) ?: space__map(change.vmas, &vma);
	backing__put(vma.backing);
	return err;
}
