/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TENANTS_H
#define __PERF_MEMLOC_TENANTS_H

#include <errno.h>
#include "memloc/aggregate/rows.h"
#include "memloc/views/value.h"

/**
 * struct tenant - An object that lies in a piece of hardware, such as a cache set.
 * @member: Its samples there.
 * @key: The object, or NULL for unknown memory, and the event that saw it there.
 */
struct tenant {
	struct member			member;
	struct tenant_key {
		const struct source	*source;
		const struct object	*object;
	}				key;
};

DECLARE_SET(tenants, struct tenant);

static inline int tenants__count(struct tenants *tenants, struct rows *rows, const struct row *row,
				 const struct access *access)
{
	struct tenant_key key = { access->source, access->place.object };

	if (!rows__admit_member(rows, tenants, key,
				key__mix(row->serial, object__number(key.object))))
		return 0;
	return rows__count_member(rows, tenants, key, access) ? 0 : -ENOMEM;
}

/* Adds "object_names" and "objects" to @out, of those that @source saw. */
void tenants__describe(const struct tenants *tenants, const struct source *source,
		       struct value *out);

#endif /* __PERF_MEMLOC_TENANTS_H */
