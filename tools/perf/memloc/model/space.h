/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SPACE_H
#define __PERF_MEMLOC_SPACE_H

#include <stdbool.h>
#include <linux/rbtree.h>
#include <linux/types.h>
#include "util/build-id.h"
#include "util/hashmap.h"

union perf_event;

/* What one mapping record said. Splits and forks of the mapping share it. */
struct backing {
	unsigned int	refs;
	u64		time;		/* of the record; 0 if it was synthesized */
	bool		has_inode;	/* maj, min, ino and generation were recorded */
	bool		has_flags;	/* prot and flags were: not an old MMAP record */
	u32		maj, min;
	u64		ino, generation;
	u32		prot, flags;
	struct build_id	build_id;	/* size 0 if there is none */
	void		*priv;		/* the user's; starts as NULL and is never freed */
	char		name[];
};

struct mapping {
	struct rb_node	node;
	u64		start, end;
	u64		pgoff;		/* the offset of start, in bytes */
	struct backing	*backing;
};

/* The user memory of one process, from its fork or exec to the next exec. */
struct space {
	u64		id;		/* counts from 1 and is never reused */
	u32		pid;
	struct rb_root	mappings;
	struct spaces	*spaces;
};

struct spaces {
	struct hashmap	by_pid;
	u64		last_id;
	u64		nr_mappings;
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

struct mapping *space__find(const struct space *space, u64 addr);
/* The lowest mapping that ends above @addr. */
struct mapping *space__find_from(const struct space *space, u64 addr);
int space__unmap(struct space *space, u64 start, u64 end);
/* Puts a copy of @like over whatever was there. */
int space__map(struct space *space, const struct mapping *like);

/* The caller puts the backing, which is NULL if the record maps no user memory. */
int mapping__from_record(struct mapping *mapping, const union perf_event *event, u64 time);
void backing__put(struct backing *backing);

static inline struct mapping *mapping__next(const struct mapping *mapping)
{
	return rb_entry_safe(rb_next(&mapping->node), struct mapping, node);
}

static inline u64 mapping__offset(const struct mapping *mapping, u64 addr)
{
	return addr - mapping->start + mapping->pgoff;
}

#endif /* __PERF_MEMLOC_SPACE_H */
