/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BOUNCING_H
#define __PERF_MEMLOC_BOUNCING_H

#include "memloc/estimate/density.h"

/* @line has the @nr draws on one cache line, in order of time. Marks those that are contended. */
void find_bouncing(struct draw *line, size_t nr);

#endif /* __PERF_MEMLOC_BOUNCING_H */
