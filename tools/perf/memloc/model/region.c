// SPDX-License-Identifier: GPL-2.0
/* Regions, and the objects that processes have in them. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/map.h"
#include "memloc/model/region.h"

void regions__init(struct regions *regions)
{
	memset(regions, 0, sizeof(*regions));
	objects__init(&regions->objects);
	spaces__init(&regions->vmas);
	spaces__init(&regions->pieces);
	spaces__init(&regions->arrivals);
	spaces__init(&regions->doubts);
	spaces__init(&regions->heaps);
	spaces__init(&regions->generated);
}

void regions__exit(struct regions *regions)
{
	while (regions->all) {
		struct region *region = regions->all;

		regions->all = region->next;
		map__put(region->code);
		free(region->managed_name);
		free(region);
	}
	spaces__exit(&regions->generated);
	spaces__exit(&regions->heaps);
	spaces__exit(&regions->doubts);
	spaces__exit(&regions->arrivals);
	spaces__exit(&regions->pieces);
	spaces__exit(&regions->vmas);
	objects__exit(&regions->objects);
}

void regions__forget_process(struct regions *regions, u32 pid)
{
	spaces__remove(&regions->vmas, pid);
	spaces__remove(&regions->pieces, pid);
	spaces__remove(&regions->arrivals, pid);
	spaces__remove(&regions->doubts, pid);
	spaces__remove(&regions->heaps, pid);
	spaces__remove(&regions->generated, pid);
}

struct region *regions__new_region(struct regions *regions)
{
	struct region *region = calloc(1, sizeof(*region));

	if (region) {
		region->next = regions->all;
		regions->all = region;
		regions->nr++;
	}
	return region;
}

int space__add_piece(struct space *space, u64 start, u64 end, u64 position, struct region *region)
{
	struct mapping piece = { .start = start, .end = end, .pgoff = position };
	int err;

	piece.backing = region ? calloc(1, sizeof(*piece.backing) + 1) : NULL;
	if (!piece.backing)
		return -ENOMEM;
	piece.backing->refs = 1;
	piece.backing->priv = region;
	err = space__map(space, &piece);
	backing__put(piece.backing);
	return err;
}

int region__make_thread_stack(struct region *region)
{
	region->is_thread_stack = true;
	/* Its creator may have been sampled while setting it up. */
	return region->first_copy ? object__make_thread_stack(region->first_copy) : 0;
}

/* It matters that memory was mapped afresh only if it has samples from before and after. */
static enum object_contents region__contents(const struct region *region,
					     const struct object *object)
{
	if (region->was_there || region->has_grown || region->reused > object->renewed)
		return CONTENTS_MIXED;
	return region->renewed > object->renewed ? CONTENTS_UNSURE : CONTENTS_ONE;
}

struct object *regions__object_of(struct regions *regions, u64 space_id,
				  const struct mapping *piece, const char *name)
{
	struct region *region = mapping__region(piece);
	u64 nr = regions->objects.nr;
	struct object *object = objects__findnew_private(&regions->objects, space_id, region, piece,
							 region->name ?: name, region->first_copy);

	if (!object)
		return NULL;
	if (regions->objects.nr != nr) {
		region->first_copy = region->first_copy ?: object;
		object->original = region->first_copy;
		object->renewed = region->renewed;
		if (region->managed_name && object__make_managed_heap(object, region->managed_name))
			return NULL;
	}
	if (object->kind != OBJECT_ANONYMOUS)
		return object;
	if (region->is_thread_stack)
		return object__make_thread_stack(object) ? NULL : object;
	return object__note_contents(object, region__contents(region, object)) ? NULL : object;
}
