// SPDX-License-Identifier: GPL-2.0
/* Corrects the regions by what perf mem record found out besides the kernel's records. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "util/map.h"
#include "memloc/model/managed.h"
#include "memloc/model/region_facts.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/mapping_fact.h"

/* What a C library keeps above a thread's stack, in the same mapping, is smaller than this. */
#define ABOVE_STACK	SZ_64K

static int regions__unmap(struct regions *regions, u32 pid, u64 start, u64 end)
{
	struct space *vmas = spaces__find(&regions->vmas, pid);
	struct space *pieces = spaces__find(&regions->pieces, pid);

	if (!vmas || !pieces)
		return 0;
	return space__unmap(vmas, start, end) ?: space__unmap(pieces, start, end);
}

/*
 * When /proc shows only a part of a piece, the whole may have been freed, and another
 * block have grown or moved into that part.
 */
static void regions__note_cut(struct regions *regions, const struct fact *fact, u64 at)
{
	struct mapping *piece = spaces__mapping(&regions->pieces, fact->pid, at);
	struct region *region = mapping__region(piece);

	if (!regions->sees_moves && region && piece->start < at && !region->object && !region->name)
		region->renewed = fact->time;
}

/* Notes where the files among the VMAs of @from, or all its pieces, are going to appear. */
static int expect_arrivals(struct regions *regions, const struct space *from,
			   const struct remap_fact *remap)
{
	u64 old_end = remap->old_start + min(remap->old_size, remap->new_size);
	u64 new_end = remap->new_start + remap->new_size;
	u64 shift = remap->new_start - remap->old_start;
	struct space *arrivals = spaces__findnew(&regions->arrivals, from->pid);
	int err = arrivals ? 0 : -ENOMEM;

	for (struct mapping *old = space__find_from(from, remap->old_start);
	     !err && old && old->start < old_end; old = mapping__next(old)) {
		u64 start = max(old->start, remap->old_start);
		u64 end = old->end < old_end ? old->end + shift : new_end;
		u64 position = mapping__offset(old, start);
		struct region *region = mapping__region(old);

		if (from->spaces == &regions->vmas && !region->object)
			continue;
		/* A part that moves away from the rest was an allocation of its own. */
		if (shift && !region->object &&
		    (old->start < start || old->end > remap->old_start + remap->old_size))
			region = regions__new_region(regions);
		if (region && !region->object && !region->first_copy && old->start == start)
			position = start + shift;
		err = space__add_piece(arrivals, start + shift, end, position, region);
	}
	return err;
}

static int regions__remap(struct regions *regions, const struct fact *fact)
{
	struct space *vmas = spaces__find(&regions->vmas, fact->pid);
	struct space *pieces = spaces__find(&regions->pieces, fact->pid);
	struct remap_fact remap;
	u64 old_end, new_end;
	int err;

	fact__numbers(fact, &remap, sizeof(remap));
	old_end = remap.old_start + remap.old_size;
	new_end = remap.new_start + remap.new_size;
	if (!vmas || !pieces || old_end <= remap.old_start || new_end <= remap.new_start)
		return 0;

	err = expect_arrivals(regions, vmas, &remap) ?: expect_arrivals(regions, pieces, &remap);
	if (err || remap.new_start == remap.old_start)
		return err;
	return regions__unmap(regions, fact->pid, remap.old_start, old_end) ?:
	       regions__unmap(regions, fact->pid, remap.new_start, new_end);
}

static int regions__doubt(struct regions *regions, u32 pid, const struct range_fact *range)
{
	struct space *doubts = spaces__findnew(&regions->doubts, pid);
	/* No region is needed, but a piece has one. */
	static struct region none;

	if (range->end <= range->start)
		return 0;
	if (!doubts || space__add_piece(doubts, range->start, range->end, 0, &none))
		return -ENOMEM;
	space__find(doubts, range->start)->backing->time = range->until;
	return 0;
}

bool regions__in_doubt(struct regions *regions, u32 pid, u64 addr, u64 time)
{
	struct space *doubts = spaces__find(&regions->doubts, pid);
	struct mapping *doubt = doubts ? space__find(doubts, addr) : NULL;

	if (!doubt || time <= doubt->backing->time)
		return doubt;
	space__unmap(doubts, doubt->start, doubt->end);
	return false;
}

static int regions__name_stack(struct regions *regions, const struct fact *fact)
{
	struct space *pieces = spaces__find(&regions->pieces, fact->pid);
	struct stack_fact stack;
	struct mapping *piece;
	struct region *region;
	u64 end;

	fact__numbers(fact, &stack, sizeof(stack));
	end = round_up(stack.top + 1, SZ_4K);
	piece = pieces ? space__find(pieces, stack.top) : NULL;
	region = mapping__region(piece);
	if (!region || region->object || region->name)
		return 0;

	/* A stack in the middle of a block that we saw being mapped is the program's own choice. */
	if (!region->was_there && piece->end - stack.top > ABOVE_STACK)
		return 0;
	/* /proc shows it merged with what lies above. */
	if (region->was_there && piece->end > end) {
		region = regions__new_region(regions);
		if (space__add_piece(pieces, piece->start, end, piece->pgoff, region))
			return -ENOMEM;
		region->was_there = true;
	}
	return region__make_thread_stack(region);
}

static int regions__place_in_subvolume(struct regions *regions, const struct fact *fact)
{
	struct subvolume_fact subvolume;
	struct mapping *vma;
	struct region *region;
	struct object *object;

	fact__numbers(fact, &subvolume, sizeof(subvolume));
	vma = spaces__mapping(&regions->vmas, fact->pid, subvolume.start);
	region = mapping__region(vma);
	if (!region || !region->object || !region->object->has_inode)
		return 0;

	object = objects__findnew_mapped(&regions->objects, vma, subvolume.device);
	if (!object)
		return -ENOMEM;
	if (!object->map)
		object->map = map__get(region->code);
	object->is_program |= region->file->is_program;
	region->object = object;
	return 0;
}

int regions__apply_fact(struct regions *regions, const struct fact *fact)
{
	struct tracing_fact tracing;
	struct range_fact range;

	switch ((int)fact->kind) {
	case FACT_UNMAP:
		fact__numbers(fact, &range, sizeof(range));
		regions__note_cut(regions, fact, range.start);
		regions__note_cut(regions, fact, range.end);
		return regions__unmap(regions, fact->pid, range.start, range.end);
	case FACT_DOUBT:
		fact__numbers(fact, &range, sizeof(range));
		return regions__doubt(regions, fact->pid, &range);
	case FACT_REMAP:
		return regions__remap(regions, fact);
	case FACT_TRACING:
		fact__numbers(fact, &tracing, sizeof(tracing));
		regions->sees_unmaps = tracing.sees_unmaps;
		regions->sees_moves = tracing.sees_unmaps || tracing.sees_moves;
		return 0;
	case FACT_THREAD_STACK:
		return regions__name_stack(regions, fact);
	case FACT_SUBVOLUME:
		return regions__place_in_subvolume(regions, fact);
	case FACT_MANAGED_HEAP:
	case FACT_JIT_SYMBOL:
		return regions__apply_managed(regions, fact);
	default:
		return 0;
	}
}
