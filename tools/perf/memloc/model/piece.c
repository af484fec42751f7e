// SPDX-License-Identifier: GPL-2.0
/*
 * Takes merged anonymous mappings apart again.
 *
 * A record describes a whole VMA, after the kernel has merged it with its
 * neighbours. So two arrays that were allocated one after the other look like
 * one that grew. Comparing each anonymous record with the VMAs that it replaces
 * tells which part of it is new: that is a piece. This is exact if each munmap()
 * is known. If not, a VMA that seems to live on may have been freed, and its
 * region is marked for that.
 */
#include <errno.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "memloc/model/piece.h"

/* How far above the program the kernel may put the heap; see arch_randomize_brk(). */
#define BRK_RANGE	SZ_1G
#define ROUND_ADDRESS	SZ_1M
/* Bounds the work for one record in a VMA of very many pieces. */
#define MAX_RENEWED	64
/* What pthread_create() leaves below a stack, and how soon it then starts the thread. */
#define MAX_GUARD	SZ_64K
#define MAX_START_NS	(100 * NSEC_PER_MSEC)

/* A record while it is applied. */
struct recut {
	struct regions		*regions;
	struct landmarks	*landmarks;
	const struct space	*vmas;
	struct space		*pieces;
	const struct mapping	*vma;
};

static int add_piece(struct recut *update, u64 start, u64 end, struct region *region)
{
	return space__add_piece(update->pieces, start, end, start - (region ? region->bias : 0),
				region);
}

/* The heap and the stack are one region each, however they grow and shrink. */
static struct region *named_region(struct recut *update, struct region **region, const char *name)
{
	if (!*region)
		*region = regions__new_region(update->regions);
	if (*region)
		(*region)->name = name;
	return *region;
}

static struct region *heap_region(struct recut *update)
{
	return named_region(update, &update->landmarks->heap, "[heap]");
}

/* The kernel gives the first piece of the heap no name, as it has not set brk yet. */
static bool starts_heap(const struct recut *update, u64 start)
{
	const struct landmarks *marks = update->landmarks;
	const struct backing *backing = update->vma->backing;

	if (marks->heap || !marks->program || marks->program->kind != OBJECT_BINARY ||
	    !backing->time || backing->prot != (PROT_READ | PROT_WRITE))
		return false;
	/* A round address is one that the program chose. */
	return start - marks->program_end <= BRK_RANGE && start % ROUND_ADDRESS;
}

/* Nor does it name what a forked child adds, which it cannot merge with the inherited heap. */
static bool continues_heap(const struct recut *update)
{
	const struct region *heap = update->landmarks->heap;
	const struct mapping *vma = update->vma;

	return heap && vma->backing->prot == (PROT_READ | PROT_WRITE) &&
	       mapping__region(space__find(update->pieces, vma->start - 1)) == heap;
}

/* /proc does not show where a .bss ends and its neighbour begins. pieces__find() finds out. */
static int add_bss(struct recut *update, u64 start, u64 end, struct region *neighbour)
{
	struct landmarks *marks = update->landmarks;
	struct region *data = marks->data;

	marks->data = NULL;
	if (!update->vma->backing->time) {
		data->past_bss = neighbour ?: regions__new_region(update->regions);
		if (!data->past_bss)
			return -ENOMEM;
		data->past_bss->was_there = true;
	} else {
		data->object->end = max(data->object->end, end - data->bias);
	}
	if (data->file == marks->program)
		marks->program_end = end;
	return add_piece(update, start, end, data);
}

/* Gives a region to a part of an anonymous VMA that was not there before. */
static int add_new_part(struct recut *update, u64 start, u64 end)
{
	const struct mapping *vma = update->vma, *reserved = space__find(update->vmas, start);
	struct landmarks *marks = update->landmarks;
	struct region *region, *above = NULL;
	struct mapping *below = NULL;

	if (start >= end)
		return 0;
	if (marks->data && start == marks->data_end)
		return add_bss(update, start, end, NULL);
	if (starts_heap(update, start))
		return add_piece(update, start, end, heap_region(update));

	if (start > vma->start)
		below = space__find(update->pieces, start - 1);
	if (end < vma->end)
		above = mapping__region(space__find(update->pieces, end));

	/*
	 * An arena grows into what it has reserved. New mappings are placed top down,
	 * so anything else at the top has likely grown too, unless a hole was filled.
	 */
	region = mapping__region(below);
	if (region && !region->object && (!above || above == region) &&
	    (!update->regions->sees_unmaps || (reserved && !reserved->backing->prot))) {
		region->has_grown = true;
		return space__add_piece(update->pieces, below->start, end, below->pgoff, region);
	}

	region = regions__new_region(update->regions);
	if (region)
		region->was_there = !vma->backing->time;
	return add_piece(update, start, end, region);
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

static int add_heap(struct recut *update)
{
	const struct mapping *vma = update->vma, *first = space__find(update->pieces, vma->start);
	struct landmarks *marks = update->landmarks;
	struct region *heap = heap_region(update);
	u64 start = vma->start;

	/* Without address randomization, the heap and the .bss are one VMA. */
	if (heap && marks->data && start == marks->data_end && !vma->backing->time)
		return add_bss(update, start, vma->end, heap);
	if (first && mapping__region(first)->object)
		start = first->end;
	return start < vma->end ? add_piece(update, start, vma->end, heap) : 0;
}

/*
 * A record that adds nothing to the VMA @old says that some of it was freed and mapped
 * again. One that adds to it may be of a neighbour, or of a larger block in its place.
 */
static void renew(struct recut *update, const struct mapping *old)
{
	const struct mapping *vma = update->vma;
	struct mapping *piece = space__find(update->pieces, old->start);
	bool surely = old->start == vma->start && old->end == vma->end;

	if (old->backing->prot != vma->backing->prot || (!surely && update->regions->sees_unmaps))
		return;
	for (int i = 0; piece && piece->start < old->end && i < MAX_RENEWED; i++) {
		mapping__region(piece)->renewed = vma->backing->time;
		if (surely)
			mapping__region(piece)->reused = vma->backing->time;
		piece = mapping__next(piece);
	}
}

static int add_unnamed(struct recut *update)
{
	const struct mapping *vma = update->vma;
	u64 done = vma->start;

	for (const struct mapping *old = space__find_from(update->vmas, vma->start);
	     old && old->start < vma->end; old = mapping__next(old)) {
		if (!survives(old, vma))
			continue;
		renew(update, old);
		if (add_new_part(update, done, old->start))
			return -ENOMEM;
		done = old->end;
	}
	return add_new_part(update, done, vma->end);
}

/* Memory that mremap() has brought here keeps its region. */
static int add_with_arrivals(struct recut *update, struct space *arrivals, struct mapping *first)
{
	const struct mapping *vma = update->vma;
	u64 covered = vma->start;
	struct mapping *arrival;
	int err;

	for (arrival = first; arrival && arrival->start <= covered && covered < vma->end;
	     arrival = mapping__next(arrival))
		covered = arrival->end;
	err = covered < vma->end ? add_unnamed(update) : 0;

	for (arrival = first; !err && arrival && arrival->start < vma->end;
	     arrival = mapping__next(arrival))
		err = space__map(update->pieces, arrival);
	return err ?: space__unmap(arrivals, vma->start, vma->end);
}

int pieces__add(struct regions *regions, struct landmarks *landmarks, const struct space *vmas,
		const struct mapping *vma, u32 tid)
{
	struct space *arrivals = spaces__find(&regions->arrivals, vmas->pid);
	struct mapping *arrival = arrivals ? space__find_from(arrivals, vma->start) : NULL;
	const struct mapping *old = space__find(vmas, vma->start);
	struct recut update = {
		regions, landmarks, vmas, spaces__find(&regions->pieces, vmas->pid), vma
	};

	if (!strcmp(vma->backing->name, "[heap]") || continues_heap(&update))
		return add_heap(&update);
	if (!strcmp(vma->backing->name, "[stack]"))
		return add_piece(&update, vma->start, vma->end,
				 named_region(&update, &landmarks->stack, "[stack]"));
	if (arrival && arrival->start < vma->end)
		return add_with_arrivals(&update, arrivals, arrival);

	if (old && !old->backing->prot && (vma->backing->prot & PROT_WRITE) &&
	    old->start < vma->start && vma->start - old->start <= MAX_GUARD)
		landmarks->guarded = (struct guarded){ vma->start, vma->backing->time, tid };
	return add_unnamed(&update);
}

int pieces__start_thread(struct regions *regions, struct landmarks *landmarks, u32 pid,
			 u32 creator, u64 time)
{
	struct guarded guarded = landmarks->guarded;
	struct region *region;

	if (guarded.tid != creator || time - guarded.time > MAX_START_NS)
		return 0;
	landmarks->guarded = (struct guarded){};
	region = mapping__region(spaces__mapping(&regions->pieces, pid, guarded.start));
	return region && !region->object && !region->name ? region__make_thread_stack(region) : 0;
}

int pieces__find(struct regions *regions, u32 pid, u64 addr, struct mapping **piece)
{
	struct space *pieces = spaces__find(&regions->pieces, pid);
	struct region *region;
	u64 end;

	*piece = space__find(pieces, addr);
	region = mapping__region(*piece);
	if (!region || !region->past_bss)
		return 0;

	/* With no binary to ask, none of it is known to be the .bss. */
	if (!region->bss_end) {
		end = round_up(regions->end_of_bss(region->object), SZ_4K);
		region->object->end = max(region->object->end, end);
		region->bss_end = end ? end + region->bias : (*piece)->start;
	}
	end = max(region->bss_end, (*piece)->start);
	if (end >= (*piece)->end)
		return 0;
	if (space__add_piece(pieces, end, (*piece)->end, end, region->past_bss))
		return -ENOMEM;
	*piece = space__find(pieces, addr);
	return 0;
}
