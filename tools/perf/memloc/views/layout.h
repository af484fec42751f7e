/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LAYOUT_H
#define __PERF_MEMLOC_LAYOUT_H

#include "memloc/read/source.h"
#include "memloc/types/field.h"
#include "memloc/views/value.h"

/**
 * struct member_heat - How one member of a struct was used.
 * @member: The member.
 * @samples: How many samples lie in it.
 * @faults: How many of them are the kernel's, in a page fault. Any member can be the
 *	first of a page to be touched, so these do not make it hot.
 * @waiting: How many of them are estimated to be lost to memory.
 * @loads: How many of them read.
 * @stores: How many of them wrote.
 * @period: The sum of their periods.
 * @writers: How many threads wrote it.
 * @alongside: The samples on other members whose code uses this one too. A
 *	timer sees only the first access to a cache line, and not those that follow.
 * @contended: How often two threads met on this very member.
 * @start: The first byte of it that is used, counted from the start of the struct.
 * @end: The byte after the last one.
 */
struct member_heat {
	const struct type_member	*member;
	u64				samples, faults, loads, stores, period;
	double				waiting;
	u32				writers;
	u64				alongside, contended;
	s64				start, end;
};

/* Two threads met @samples times on a cache line, one on each of these members. */
struct member_clash {
	struct member_heat	*first, *second;
	u64			samples;
};

/**
 * struct layout - A struct, with what one event saw of it.
 * @type: The struct.
 * @line_size: The size of a cache line.
 * @samples: How many samples lie in it, other than in page faults.
 * @waiting: How many of those are estimated to be lost to memory.
 * @alone: How many are in heap blocks that have room for only one of the struct.
 * @misses_cache: Whether so many objects were in use that they do not fit the core's caches.
 * @members: One for each member of @type, in its order.
 * @clashes: The pairs of members of one object on which threads met.
 * @nr_clashes: Their number.
 * @neighbour_clashes: How often threads met on a line that holds two objects, each on its own.
 */
struct layout {
	struct type		*type;
	s64			line_size;
	u64			samples;
	double			waiting;
	u64			alone;
	bool			misses_cache;
	struct member_heat	*members;
	struct member_clash	*clashes;
	size_t			nr_clashes;
	u64			neighbour_clashes;
};

#define layout__for_each_member(pos, layout)				\
	for (struct member_heat *pos = (layout)->members;		\
	     pos < (layout)->members + (layout)->type->nr_members; pos++)

/* For a base class or an anonymous member, the name of its type. */
static inline const char *member_heat__name(const struct member_heat *heat)
{
	return heat->member->name ?: type__name(heat->member->type);
}

/* layout_listing.c: appends the members, holes and starts of cache lines to @list. */
void layout__list(const struct layout *layout, const struct source *source, bool sees_stores,
		  struct value *list);

/* layout_advice.c: appends a record with "kind", "text" and "members" for each remedy. */
void layout__advise(const struct layout *layout, struct value *list);

#endif /* __PERF_MEMLOC_LAYOUT_H */
