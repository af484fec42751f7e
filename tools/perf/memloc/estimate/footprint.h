/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FOOTPRINT_H
#define __PERF_MEMLOC_FOOTPRINT_H

#include "memloc/estimate/access_site.h"

enum hot_share { HOT_50, HOT_90, HOT_99, NR_HOT_SHARES };

static inline int hot_share__percent(enum hot_share share)
{
	return share == HOT_50 ? 50 : share == HOT_90 ? 90 : 99;
}

/**
 * struct footprint - How much memory a row uses. What is unknown is 0.
 * @touched: The bytes of all cache lines that were in use.
 * @spanned: The bytes that those lie among, without other data and large gaps.
 * @hot: The bytes of the fewest lines that have each share of the time on the row's data.
 *	The range may be known where the best estimate is not.
 * @doubt: Why one of those estimates is unknown, or NULL.
 */
struct footprint {
	u64		touched, spanned;
	struct range	hot[NR_HOT_SHARES];
	const char	*doubt;
};

/* For after the last sample, and for rows that follow their sites. Returns 0 or -ENOMEM. */
int counts__footprint(const struct counts *counts, const struct access_sites *sites,
		      struct footprint *footprint);
/* Finds only @spanned, and also where most of the accesses have no address. */
int counts__span(const struct counts *counts, const struct access_sites *sites, u64 *bytes);
/* The footprint of the main event. To be quick, it goes by only some kept samples. */
int access_sites__footprint(const struct access_sites *sites, struct footprint *footprint);

#endif /* __PERF_MEMLOC_FOOTPRINT_H */
