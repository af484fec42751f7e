/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REGION_H
#define __PERF_MEMLOC_REGION_H

#include "memloc/model/locator.h"

/* What the locator knows about a backing, as its priv. Forked children share it. */
struct region {
	struct region	*next;
	struct object	*object;	/* NULL for anonymous memory other than .bss */
	struct map	*code;
	const char	*name;		/* of the heap and the stack */
	bool		copied;		/* its pages may be the process's own copies */
	u64		renewed;	/* see struct place */
	u64		bias;		/* of a file: its address less its offset */
};

static inline struct region *mapping__region(const struct mapping *mapping)
{
	return mapping ? mapping->backing->priv : NULL;
}

#endif /* __PERF_MEMLOC_REGION_H */
