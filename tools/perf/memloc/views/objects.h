/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_OBJECTS_H
#define __PERF_MEMLOC_OBJECTS_H

#include <errno.h>
#include "memloc/aggregate/rows.h"
#include "memloc/views/value.h"

/**
 * struct object_use - An object that lies in a piece of hardware, such as a cache set.
 * @member: Its samples there.
 * @key: The object, or NULL for unknown memory, and the event that saw it there.
 */
struct object_use {
	struct member			member;
	struct object_use_key {
		const struct source	*source;
		const struct object	*object;
	}				key;
};

DECLARE_SET(object_uses, struct object_use);

static inline struct object_use_key object_use_key(const struct access *access)
{
	return (struct object_use_key){ access->source, access->place.object };
}

static inline u64 object_use_hash(const struct row *row, const struct access *access)
{
	return key__mix(row->serial, object__number(access->place.object));
}

static inline int object_uses__count(struct object_uses *objects, struct rows *rows,
				     const struct row *row, const struct access *access)
{
	if (!rows__admit_member(rows, objects, object_use_key(access),
				object_use_hash(row, access)))
		return 0;
	return rows__count_member(rows, objects, object_use_key(access), access) ? 0 : -ENOMEM;
}

/* Adds "object_names" and "objects" to @out, of those that @source saw. */
void object_uses__describe(const struct object_uses *objects, const struct source *source,
			   struct value *out);

#endif /* __PERF_MEMLOC_OBJECTS_H */
