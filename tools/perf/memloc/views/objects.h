/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TENANTS_H
#define __PERF_MEMLOC_TENANTS_H

#include <errno.h>
#include "memloc/aggregate/lookahead.h"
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

static inline struct tenant_key tenant_key(const struct access *access)
{
	return (struct tenant_key){ access->source, access->place.object };
}

static inline u64 tenant_lot(const struct row *row, const struct access *access)
{
	return key__mix(row->serial, object__number(access->place.object));
}

static inline void tenants__prefetch(const struct tenants *tenants, const struct rows *rows,
				     const struct row *row, const struct access *access)
{
	rows__prefetch_member(rows, tenants, tenant_key(access), tenant_lot(row, access));
}

static inline int tenants__count(struct tenants *tenants, struct rows *rows, const struct row *row,
				 const struct access *access)
{
	if (!rows__admit_member(rows, tenants, tenant_key(access), tenant_lot(row, access)))
		return 0;
	return rows__count_member(rows, tenants, tenant_key(access), access) ? 0 : -ENOMEM;
}

/* Adds "object_names" and "objects" to @out, of those that @source saw. */
void tenants__describe(const struct tenants *tenants, const struct source *source,
		       struct value *out);

#endif /* __PERF_MEMLOC_TENANTS_H */
