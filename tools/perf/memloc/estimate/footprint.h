/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FOOTPRINT_H
#define __PERF_MEMLOC_FOOTPRINT_H

#include "memloc/estimate/access_site.h"

/**
 * struct footprint - How much memory a row uses. Each is 0 if the samples are too few.
 * @touched: The bytes of all cache lines that were in use.
 * @hot: The bytes of the fewest lines that have 90% of the row's time.
 */
struct footprint {
	u64	touched, hot;
};

/* For after the last sample, and for rows that follow their sites. Returns 0 or -ENOMEM. */
int counts__footprint(const struct counts *counts, const struct access_sites *sites,
		      struct footprint *footprint);

#endif /* __PERF_MEMLOC_FOOTPRINT_H */
