/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CENSUS_H
#define __PERF_MEMLOC_CENSUS_H

#include <stdbool.h>
#include "util/hashmap.h"

struct strbuf;

/**
 * struct census - What a filter has turned down, to tell a user whose filter matches nothing.
 * @matched: Whether any sample has passed. From then on, nothing is counted.
 * @samples: How many samples were turned down, for each process, object or the like.
 */
struct census {
	bool		matched;
	struct hashmap	samples;
};

void census__init(struct census *census);
void census__exit(struct census *census);

/* Takes one sample, which belongs to @item. Returns @passes. */
bool census__count(struct census *census, bool passes, long item);

/* Appends the names of the items with the most samples. @name appends that of one. */
int census__list(const struct census *census, int (*name)(long item, struct strbuf *to),
		 struct strbuf *to);

#endif /* __PERF_MEMLOC_CENSUS_H */
