/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SPACE_H
#define __PERF_MEMLOC_SPACE_H

#include <stdbool.h>
#include <linux/rbtree.h>
#include <linux/types.h>
#include "util/build-id.h"
#include "util/hashmap.h"

struct perf_record_mmap2;
union perf_event;

/**
 * struct backing - What one mapping record said. Splits and forks of the mapping share it.
 * @refs: How many mappings point to it.
 * @time: The time of the record, or 0 if it was made from /proc.
 * @has_inode: Whether the record had @maj, @min, @ino and @generation.
 * @has_flags: Whether it had @prot and @flags, which an old MMAP record lacks.
 * @was_moved: Whether the recorder found the mapping in /proc, with no record of its making.
 * @maj: The major number of the file's device.
 * @min: The minor number of that device.
 * @ino: The file's inode number.
 * @generation: The inode's generation, or 0 if it is unknown.
 * @prot: The PROT_* bits of the mapping.
 * @flags: The MAP_* bits of the mapping.
 * @build_id: The file's build id, whose size is 0 if it is unknown.
 * @priv: Free for the owner of the spaces to use. It starts as NULL and is never freed.
 * @name: The file's path, or a name such as "[heap]".
 */
struct backing {
	unsigned int	refs;
	u64		time;
	bool		has_inode;
	bool		has_flags;
	bool		was_moved;
	u32		maj, min;
	u64		ino, generation;
	u32		prot, flags;
	struct build_id	build_id;
	void		*priv;
	char		name[];
};

/**
 * struct mapping - A range of addresses with one backing.
 * @node: Its place in the space's tree.
 * @start: The first address.
 * @end: The address after the last.
 * @pgoff: The offset in the backing at which @start lies, in bytes.
 * @backing: What is mapped here.
 */
struct mapping {
	struct rb_node	node;
	u64		start, end;
	u64		pgoff;
	struct backing	*backing;
};

/**
 * struct space - The user memory of one process, from its fork or exec to the next exec.
 * @id: A number that counts from 1 and is never reused.
 * @pid: The id of the process.
 * @mappings: Its mappings, by address. They do not overlap.
 * @spaces: The collection that it is in.
 * @unchecked_since: While recording, the time just before its first sample since it was
 *	last compared with /proc, or 0 if there has been none.
 */
struct space {
	u64		id;
	u32		pid;
	struct rb_root	mappings;
	struct spaces	*spaces;
	u64		unchecked_since;
};

#define NR_MAPPING_HINTS	512

/**
 * struct mapping_hint - A mapping that is likely to be searched for soon.
 * @space: The space that it is in.
 * @mapping: The mapping.
 * @nr_freed: That of the spaces when the hint was given. After any more, it is void.
 */
struct mapping_hint {
	const struct space	*space;
	struct mapping		*mapping;
	u64			nr_freed;
};

/**
 * struct spaces - The address spaces of all processes, at one moment.
 * @by_pid: The space of each process.
 * @latest: The latest space for each remainder of a process id, which saves most searches.
 * @last_id: The id of the latest space.
 * @nr_mappings: How many mappings all of them hold.
 * @nr_freed: How many mappings have been freed.
 * @hints: What space__hint() was told, by a hash of the address.
 */
struct spaces {
	struct hashmap		by_pid;
	struct space		*latest[64];
	u64			last_id;
	u64			nr_mappings, nr_freed;
	struct mapping_hint	hints[NR_MAPPING_HINTS];
};

void spaces__init(struct spaces *spaces);
void spaces__exit(struct spaces *spaces);

/*
 * Applies a mapping, COMM or FORK record and ignores any other. Records
 * must come in time order. Pointers to spaces and mappings do not outlive it.
 */
int spaces__update(struct spaces *spaces, const union perf_event *event, u64 time);

struct space *spaces__find(struct spaces *spaces, u32 pid);
struct space *spaces__findnew(struct spaces *spaces, u32 pid);
/* An EXIT record ends a thread, so only the caller can tell that a process is gone. */
void spaces__remove(struct spaces *spaces, u32 pid);

/* The record that would map @backing from @start to @end in the thread @tid. */
void backing__to_record(const struct backing *backing, u32 tid, u64 start, u64 end,
			struct perf_record_mmap2 *record);

struct mapping *space__find(const struct space *space, u64 addr);
/* Lets a space__find() of @addr that comes soon skip its search. @mapping must be in @space. */
void space__hint(struct space *space, u64 addr, struct mapping *mapping);
/* The lowest mapping that ends above @addr. */
struct mapping *space__find_from(const struct space *space, u64 addr);
int space__unmap(struct space *space, u64 start, u64 end);
/* Puts a copy of @like over whatever was there. */
int space__map(struct space *space, const struct mapping *like);

/* The caller puts the backing, which is NULL if the record maps no user memory. */
int mapping__from_record(struct mapping *mapping, const union perf_event *event, u64 time);
void backing__put(struct backing *backing);

/* The mapping at @addr in the process @pid, or NULL. */
static inline struct mapping *spaces__mapping(struct spaces *spaces, u32 pid, u64 addr)
{
	struct space *space = spaces__find(spaces, pid);

	return space ? space__find(space, addr) : NULL;
}

static inline bool backing__is_file(const struct backing *backing)
{
	return backing->ino || backing->maj || backing->min || backing->build_id.size;
}

/*
 * Whether the file may be on Btrfs, where subvolumes have the same device, inode numbers
 * and generations. Those count up from 256 and from 0; tmpfs draws its generations at random.
 */
static inline bool backing__may_be_in_subvolume(const struct backing *backing)
{
	return !backing->maj && backing->ino >= 256 && backing->generation &&
	       backing->generation < 1 << 24;
}

static inline struct mapping *mapping__next(const struct mapping *mapping)
{
	return rb_entry_safe(rb_next(&mapping->node), struct mapping, node);
}

static inline u64 mapping__offset(const struct mapping *mapping, u64 addr)
{
	return addr - mapping->start + mapping->pgoff;
}

#endif /* __PERF_MEMLOC_SPACE_H */
