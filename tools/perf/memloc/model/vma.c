// SPDX-License-Identifier: GPL-2.0
/* Turns mapping records into regions. A file's is one; piece.c takes anonymous ones apart. */
#include <errno.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "util/map.h"
#include "memloc/model/piece.h"
#include "memloc/model/vma.h"

/* A record while it is applied. The VMAs are still those from before it. */
struct update {
	struct regions		*regions;
	struct landmarks	*landmarks;
	struct space		*vmas, *pieces;
	struct mapping		*vma;
};

static bool may_be_copied(const struct update *update, const struct region *region)
{
	const struct backing *backing = update->vma->backing;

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

	for (struct mapping *old = space__find_from(update->vmas, update->vma->start);
	     old && old->start < update->vma->end; old = mapping__next(old)) {
		const struct region *was = mapping__region(old);

		if (was->copied && was->file == region->file && was->bias == region->bias)
			return true;
	}
	return false;
}

/* A mapping that mremap() has brought here is of what it was before. */
static int take_arrival(struct update *update, struct region *region)
{
	struct space *arrivals = spaces__find(&update->regions->arrivals, update->vmas->pid);
	const struct mapping *vma = update->vma;
	struct region *was = arrivals ? mapping__region(space__find(arrivals, vma->start)) : NULL;

	if (!was)
		return 0;
	if (was->file == region->file) {
		region->object = was->object;
		region->copied |= was->copied;
		region->object->end = max(region->object->end, vma->end - region->bias);
	}
	return space__unmap(arrivals, vma->start, vma->end);
}

static int add_file(struct update *update, struct region *region)
{
	struct landmarks *marks = update->landmarks;
	struct mapping *vma = update->vma;
	struct object *object = objects__findnew_mapped(&update->regions->objects, vma, 0);

	if (!object)
		return -ENOMEM;
	if (!object->map)
		object->map = map__get(region->code);
	region->object = object;
	region->file = object;
	region->bias = vma->start - vma->pgoff;
	region->copied = may_be_copied(update, region);

	if (!marks->program)
		marks->program = object;
	if (marks->program == object) {
		object->is_program = true;
		marks->program_end = max(marks->program_end, vma->end);
	}

	/* Loaders map the .bss straight after the data, in space and in time. */
	marks->data = NULL;
	if (object->kind == OBJECT_BINARY && region->copied && (vma->backing->prot & PROT_WRITE)) {
		marks->data = region;
		marks->data_end = vma->end;
	}
	return take_arrival(update, region) ?: space__unmap(update->pieces, vma->start, vma->end);
}

static int add_vma(struct update *update, struct map *code, u32 tid)
{
	/* A program can map and unmap these without end, and there is nothing to keep. */
	static struct region anonymous_data;
	struct backing *backing = update->vma->backing;
	bool anonymous = backing__is_anonymous(backing);
	struct region *region = anonymous && !code ? &anonymous_data :
						     regions__new_region(update->regions);

	if (!region)
		return -ENOMEM;
	region->code = map__get(code);
	backing->priv = region;
	if (!anonymous)
		return add_file(update, region);
	return pieces__add(update->regions, update->landmarks, update->vmas, update->vma, tid);
}

int vmas__add(struct regions *regions, struct landmarks *landmarks, const union perf_event *event,
	      u64 time, struct map *code)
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

	err = add_vma(&update, code, event->mmap.tid) ?: space__map(update.vmas, &vma);
	backing__put(vma.backing);
	return err;
}
