/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REUSE_H
#define __PERF_MEMLOC_REUSE_H

#include "memloc/estimate/access_site.h"

/*
 * Sets the level of each point of the timer. Their trails must have their loops, and
 * instruction numbers below @nr_instructions. Returns 0 or -ENOMEM.
 */
int trails__find_levels(struct trails *trails, u32 nr_instructions);

#endif /* __PERF_MEMLOC_REUSE_H */
