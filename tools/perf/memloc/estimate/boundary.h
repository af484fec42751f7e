/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BOUNDARY_H
#define __PERF_MEMLOC_BOUNDARY_H

#include "memloc/estimate/access_site.h"
#include "memloc/estimate/change_point.h"

/*
 * Finds where the run changes its character, by the samples of its main event. This is for
 * after access_sites__judge(). Returns how many phases there are, or -ENOMEM. @starts gets
 * the time at which each but the first starts, from its second place on.
 */
int access_sites__find_boundaries(const struct access_sites *sites, u64 starts[MAX_SLICES]);

#endif /* __PERF_MEMLOC_BOUNDARY_H */
