// SPDX-License-Identifier: GPL-2.0
/* Which mapping covers an address of a process, as the records so far tell it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/model/space.h"
#include "memloc/perfdata/mmap3.h"

void backing__put(struct backing *backing)
{
	if (!--backing->refs)
		free(backing);
}

static struct backing *backing__new(const union perf_event *event, const char *name, u64 time)
{
	const char *end = (const char *)event + event->header.size;
	size_t len = name < end ? strnlen(name, end - name) : 0;
	struct backing *backing = calloc(1, sizeof(*backing) + len + 1);
	const struct perf_record_mmap2 *mmap2 = &event->mmap2;

	if (!backing)
		return NULL;
	backing->refs = 1;
	backing->time = time;
	memcpy(backing->name, name, len);

	if (event->header.type == PERF_RECORD_MMAP) {
		if (!(event->header.misc & PERF_RECORD_MISC_MMAP_DATA))
			backing->prot = PROT_EXEC;
		return backing;
	}

	/* perf inject leaves 0 for what an old MMAP record did not say. */
	backing->has_flags = mmap2->flags;
	backing->prot = mmap2->prot;
	backing->flags = mmap2->flags;
	if (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		backing->build_id.size = min_t(size_t, mmap2->build_id_size, BUILD_ID_SIZE);
		memcpy(backing->build_id.data, mmap2->build_id, backing->build_id.size);
	} else {
		backing->has_inode = mmap2->flags || mmap2->ino;
		backing->maj = mmap2->maj;
		backing->min = mmap2->min;
		backing->ino = mmap2->ino;
		backing->generation = mmap2->ino_generation;
	}
	if (event->header.type == PERF_RECORD_MMAP3)
		mmap_record__build_id(event, &backing->build_id);
	return backing;
}

struct mapping *space__find_from(const struct space *space, u64 addr)
{
	struct rb_node *node = space->mappings.rb_node;
	struct mapping *lowest = NULL;

	while (node) {
		struct mapping *mapping = rb_entry(node, struct mapping, node);

		if (addr >= mapping->end) {
			node = node->rb_right;
			continue;
		}
		lowest = mapping;
		if (addr >= mapping->start)
			break;
		node = node->rb_left;
	}
	return lowest;
}

static struct mapping_hint *space__hint_for(const struct space *space, u64 addr)
{
	return &space->spaces->hints[key__mix(0, addr) % NR_MAPPING_HINTS];
}

void space__hint(struct space *space, u64 addr, struct mapping *mapping)
{
	*space__hint_for(space, addr) =
		(struct mapping_hint){ space, mapping, space->spaces->nr_freed };
}

struct mapping *space__find(const struct space *space, u64 addr)
{
	const struct mapping_hint *hint = space__hint_for(space, addr);
	struct mapping *mapping = hint->mapping;

	if (hint->space != space || hint->nr_freed != space->spaces->nr_freed ||
	    addr < mapping->start || addr >= mapping->end)
		mapping = space__find_from(space, addr);
	return mapping && mapping->start <= addr ? mapping : NULL;
}

static bool mapping__less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct mapping, node)->start < rb_entry(b, struct mapping, node)->start;
}

/* Adds the part of @like from @start on, which must be free in @space. */
static int space__insert(struct space *space, const struct mapping *like, u64 start)
{
	struct mapping *mapping = malloc(sizeof(*mapping));

	if (!mapping)
		return -ENOMEM;
	*mapping = *like;
	mapping->start = start;
	mapping->pgoff = mapping__offset(like, start);
	mapping->backing->refs++;
	rb_add(&mapping->node, &space->mappings, mapping__less);
	space->spaces->nr_mappings++;
	return 0;
}

int space__unmap(struct space *space, u64 start, u64 end)
{
	struct mapping *mapping, *next;

	if (start >= end)
		return 0;

	for (mapping = space__find_from(space, start); mapping && mapping->start < end;
	     mapping = next) {
		next = mapping__next(mapping);

		if (mapping->start < start) {
			if (mapping->end > end && space__insert(space, mapping, end))
				return -ENOMEM;
			mapping->end = start;
		} else if (mapping->end > end) {
			mapping->pgoff = mapping__offset(mapping, end);
			mapping->start = end;
		} else {
			rb_erase(&mapping->node, &space->mappings);
			space->spaces->nr_mappings--;
			space->spaces->nr_freed++;
			backing__put(mapping->backing);
			free(mapping);
		}
	}
	return 0;
}

static struct space **spaces__latest(struct spaces *spaces, u32 pid)
{
	return &spaces->latest[key__mix(0, pid) % ARRAY_SIZE(spaces->latest)];
}

static void space__delete(struct space *space)
{
	if (*spaces__latest(space->spaces, space->pid) == space)
		*spaces__latest(space->spaces, space->pid) = NULL;
	space__unmap(space, 0, UINT64_MAX);
	free(space);
}

void spaces__init(struct spaces *spaces)
{
	memset(spaces, 0, sizeof(*spaces));
	number_map__init(&spaces->by_pid);
}

void spaces__exit(struct spaces *spaces)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&spaces->by_pid), entry, bucket)
		space__delete(entry->pvalue);
	hashmap__clear(&spaces->by_pid);
}

struct space *spaces__find(struct spaces *spaces, u32 pid)
{
	struct space *space = *spaces__latest(spaces, pid);

	if (space && space->pid == pid)
		return space;
	return hashmap__find(&spaces->by_pid, pid, &space) ? space : NULL;
}

struct space *spaces__findnew(struct spaces *spaces, u32 pid)
{
	struct space *space = spaces__find(spaces, pid);

	if (space)
		return space;

	space = calloc(1, sizeof(*space));
	if (!space || hashmap__add(&spaces->by_pid, pid, space)) {
		free(space);
		return NULL;
	}
	space->id = ++spaces->last_id;
	space->pid = pid;
	space->spaces = spaces;
	*spaces__latest(spaces, pid) = space;
	return space;
}

void spaces__remove(struct spaces *spaces, u32 pid)
{
	struct space *space;

	if (hashmap__delete(&spaces->by_pid, pid, NULL, &space))
		space__delete(space);
}

int space__map(struct space *space, const struct mapping *like)
{
	return space__unmap(space, like->start, like->end) ?:
	       space__insert(space, like, like->start);
}

int mapping__from_record(struct mapping *mapping, const union perf_event *event, u64 time)
{
	/* MMAP, MMAP2 and MMAP3 start with the same fields. */
	const struct perf_record_mmap *record = &event->mmap;
	u16 cpumode = event->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const char *name = record->filename;

	*mapping = (struct mapping){
		.start = record->start,
		.end = record->start + record->len,
		.pgoff = record->pgoff,
	};
	if (event->header.type == PERF_RECORD_MMAP2) {
		name = event->mmap2.filename;
	} else if (event->header.type == PERF_RECORD_MMAP3) {
		if (mmap_record__fault(event))
			return -EINVAL;
		name = event->mmap3.filename;
	}
	if (cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mapping->end <= mapping->start)
		return 0;

	mapping->backing = backing__new(event, name, time);
	return mapping->backing ? 0 : -ENOMEM;
}

static int spaces__map(struct spaces *spaces, const union perf_event *event, u64 time)
{
	struct mapping mapping;
	struct space *space;
	int err = mapping__from_record(&mapping, event, time);

	if (!mapping.backing)
		return err;
	space = spaces__findnew(spaces, event->mmap.pid);
	err = space ? space__map(space, &mapping) : -ENOMEM;
	backing__put(mapping.backing);
	return err;
}

static int spaces__fork(struct spaces *spaces, const struct perf_record_fork *fork)
{
	struct space *parent = spaces__find(spaces, fork->ppid), *child;
	struct mapping *mapping;

	/* A thread shares its space; a synthesized fork is followed by the child's mappings. */
	if (fork->pid == fork->ppid || (fork->header.misc & PERF_RECORD_MISC_FORK_EXEC))
		return 0;

	spaces__remove(spaces, fork->pid);
	child = spaces__findnew(spaces, fork->pid);
	if (!child)
		return -ENOMEM;

	for (mapping = parent ? space__find_from(parent, 0) : NULL; mapping;
	     mapping = mapping__next(mapping)) {
		if (space__insert(child, mapping, mapping->start))
			return -ENOMEM;
	}
	return 0;
}

int spaces__update(struct spaces *spaces, const union perf_event *event, u64 time)
{
	switch (event->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_MMAP3:
		return spaces__map(spaces, event, time);
	case PERF_RECORD_FORK:
		return spaces__fork(spaces, &event->fork);
	case PERF_RECORD_COMM:
		if (event->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			spaces__remove(spaces, event->comm.pid);
		return 0;
	default:
		return 0;
	}
}

void backing__to_record(const struct backing *backing, u32 tid, u64 start, u64 end,
			struct perf_record_mmap2 *record)
{
	*record = (struct perf_record_mmap2){
		.tid = tid, .start = start, .len = end - start,
		.maj = backing->maj, .min = backing->min,
		.ino = backing->ino, .ino_generation = backing->generation,
	};
	if (!backing->has_inode && backing->build_id.size) {
		record->header.misc = PERF_RECORD_MISC_MMAP_BUILD_ID;
		record->build_id_size = backing->build_id.size;
		memcpy(record->build_id, backing->build_id.data, sizeof(record->build_id));
	}
	snprintf(record->filename, sizeof(record->filename), "%s", backing->name);
}
