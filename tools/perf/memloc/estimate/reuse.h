/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REUSE_H
#define __PERF_MEMLOC_REUSE_H

#include "memloc/estimate/access_site.h"

/*
 * Sets the level of each kept sample of the timer. Their access sites must have their loops, and
 * instruction numbers below @nr_instructions. Returns 0 or -ENOMEM.
 */
int access_sites__find_levels(struct access_sites *sites, u32 nr_instructions);

#endif /* __PERF_MEMLOC_REUSE_H */
