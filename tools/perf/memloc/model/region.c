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
struct update {
	struct regions		*regions;
	struct landmarks	*landmarks;
	struct space		*vmas, *pieces;
	struct mapping		*vma;
};

void regions__init(struct regions *regions)
{
	memset(regions, 0, sizeof(*regions));
	objects__init(&regions->objects);
	spaces__init(&regions->vmas);
	spaces__init(&regions->pieces);
}

void regions__exit(struct regions *regions)
{
	while (regions->all) {
		struct region *region = regions->all;

		regions->all = region->next;
		map__put(region->code);
		free(region);
	}
	spaces__exit(&regions->pieces);
	spaces__exit(&regions->vmas);
	objects__exit(&regions->objects);
}

static struct region *region__new(struct regions *regions)
{
	struct region *region = calloc(1, sizeof(*region));

	if (region) {
		region->next = regions->all;
		regions->all = region;
		regions->nr++;
	}
	return region;
}

#define for_each_replaced(old, update)						\
	for (old = space__find_from((update)->vmas, (update)->vma->start);	\
	     old && old->start < (update)->vma->end; old = mapping__next(old))

static int add_piece(struct update *update, u64 start, u64 end, struct region *region)
{
	struct mapping piece = { .start = start, .end = end };
	int err;

	piece.backing = region ? calloc(1, sizeof(*piece.backing) + 1) : NULL;
	if (!piece.backing)
		return -ENOMEM;
	piece.pgoff = start - region->bias;
	piece.backing->refs = 1;
	piece.backing->priv = region;
	err = space__map(update->pieces, &piece);
	backing__put(piece.backing);
	return err;
}

/* The heap and the stack are one region each, however they grow and shrink. */
static int add_named_piece(struct update *update, u64 start, u64 end, struct region **region,
			   const char *name)
{
	if (!*region)
		*region = region__new(update->regions);
	if (*region)
		(*region)->name = name;
	return add_piece(update, start, end, *region);
}

/* The kernel gives the first piece of the heap no name, as it has not set brk yet. */
static bool starts_heap(const struct update *update, u64 start)
{
	const struct landmarks *marks = update->landmarks;
	const struct backing *backing = update->vma->backing;

	if (marks->heap || !marks->program || marks->program->kind != OBJECT_BINARY ||
	    !backing->time || backing->prot != (PROT_READ | PROT_WRITE))
		return false;
	/* A round address is one that the program chose. */
	return start - marks->program_end <= BRK_RANGE && start % ROUND_ADDRESS;
}

/* Gives a region to a part of an anonymous VMA that was not there before. */
static int add_new_part(struct update *update, u64 start, u64 end)
{
	struct landmarks *marks = update->landmarks;
	struct mapping *vma = update->vma, *below = NULL, *above = NULL;
	struct region *data = marks->data;

	if (start >= end)
		return 0;

	if (data && start == marks->data_end) {
		marks->data = NULL;
		if (data->object == marks->program)
			marks->program_end = end;
		data->object->end = max(data->object->end, end - data->bias);
		return add_piece(update, start, end, data);
	}
	if (starts_heap(update, start))
		return add_named_piece(update, start, end, &marks->heap, "[heap]");

	if (start > vma->start)
		below = space__find(update->pieces, start - 1);
	if (end < vma->end)
		above = space__find(update->pieces, end);

	/* New mappings are placed top down. What appears at the top has grown, as arenas do. */
	if (below && !mapping__region(below)->object &&
	    (!above || mapping__region(above) == mapping__region(below)))
		return add_piece(update, below->start, end, mapping__region(below));
	return add_piece(update, start, end, region__new(update->regions));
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

static int add_heap(struct update *update)
{
	struct landmarks *marks = update->landmarks;
	struct mapping *vma = update->vma, *first = space__find(update->pieces, vma->start);
	u64 start = vma->start;

	/* Without address randomization, the heap and the .bss are one VMA. */
	if (first && mapping__region(first)->object)
		start = first->end;
	if (start >= vma->end)
		return 0;
	return add_named_piece(update, start, vma->end, &marks->heap, "[heap]");
}

/* A record that adds nothing and changes nothing: some of it was freed and mapped again. */
static void renew(struct update *update)
{
	const struct mapping *vma = update->vma, *old = space__find(update->vmas, vma->start);
	struct mapping *piece = space__find(update->pieces, vma->start);

	if (!old || old->start != vma->start || old->end != vma->end ||
	    old->backing->prot != vma->backing->prot)
		return;
	for (int i = 0; piece && piece->start < vma->end && i < MAX_RENEWED; i++) {
		mapping__region(piece)->renewed = vma->backing->time;
		piece = mapping__next(piece);
	}
}

static int add_anonymous(struct update *update)
{
	struct mapping *vma = update->vma, *old;
	u64 done = vma->start;

	if (!strcmp(vma->backing->name, "[heap]"))
		return add_heap(update);
	if (!strcmp(vma->backing->name, "[stack]"))
		return add_named_piece(update, vma->start, vma->end, &update->landmarks->stack,
				       "[stack]");

	renew(update);
	for_each_replaced(old, update) {
		if (!survives(old, vma))
			continue;
		if (add_new_part(update, done, old->start))
			return -ENOMEM;
		done = old->end;
	}
	return add_new_part(update, done, vma->end);
}

static bool may_be_copied(const struct update *update, const struct region *region)
{
	const struct backing *backing = update->vma->backing;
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

	for_each_replaced(old, update) {
		const struct region *was = mapping__region(old);

		if (was->copied && was->object == region->object && was->bias == region->bias)
			return true;
	}
	return false;
}

static int add_file(struct update *update, struct region *region)
{
	struct landmarks *marks = update->landmarks;
	struct mapping *vma = update->vma;
	struct object *object = objects__findnew_mapped(&update->regions->objects, vma);

	if (!object)
		return -ENOMEM;
	if (!object->map)
		object->map = map__get(region->code);
	region->object = object;
	region->bias = vma->start - vma->pgoff;
	region->copied = may_be_copied(update, region);

	if (!marks->program)
		marks->program = object;
	if (marks->program == object)
		marks->program_end = max(marks->program_end, vma->end);

	/* Loaders map the .bss straight after the data, in space and in time. */
	marks->data = NULL;
	if (object->kind == OBJECT_BINARY && region->copied && (vma->backing->prot & PROT_WRITE)) {
		marks->data = region;
		marks->data_end = vma->end;
	}
	return space__unmap(update->pieces, vma->start, vma->end);
}

static int add_vma(struct update *update, struct map *code)
{
	/* A program can map and unmap these without end, and there is nothing to keep. */
	static struct region anonymous_data;
	struct backing *backing = update->vma->backing;
	bool anonymous = backing__is_anonymous(backing);
	struct region *region = anonymous && !code ? &anonymous_data : region__new(update->regions);

	if (!region)
		return -ENOMEM;
	region->code = map__get(code);
	backing->priv = region;
	return anonymous ? add_anonymous(update) : add_file(update, region);
}

int regions__add(struct regions *regions, struct landmarks *landmarks,
		 const union perf_event *event, u64 time, struct map *code)
{
	struct mapping vma;
	struct update update = {
		.regions = regions,
		.landmarks = landmarks,
		.vmas = spaces__findnew(&regions->vmas, event->mmap.pid),
		.pieces = spaces__findnew(&regions->pieces, event->mmap.pid),
		.vma = &vma,
	};
	int err;

	if (!update.vmas || !update.pieces)
		return -ENOMEM;
	err = mapping__from_record(&vma, event, time);
	if (err || !vma.backing)
		return err;

	err = add_vma(&update, code) ?: space__map(update.vmas, &vma);
	backing__put(vma.backing);
	return err;
}

struct object *regions__object_of(struct regions *regions, u64 space_id,
				  const struct mapping *piece, const char *name)
{
	struct region *region = mapping__region(piece);
	struct object *object = objects__findnew_private(&regions->objects, space_id, region, piece,
							 region->name ?: name);

	if (!region->first_copy)
		region->first_copy = object;
	if (object)
		object->original = region->first_copy;
	return object;
}
