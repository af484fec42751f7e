/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_WAIT_H
#define __PERF_MEMLOC_WAIT_H

#include "memloc/estimate/access_site.h"

/*
 * Sets the wait and the limit of the @nr sites of one loop, which must have their
 * patterns, and be sorted by stride and direction.
 */
void loop__find_waits(struct access_site **sites, size_t nr, const struct memory_speed *speed);
/* The same for a site that has no kept samples, and whose data is at @site->level. */
void access_site__assume_wait(struct access_site *site, const struct memory_speed *speed);
/* The same for the kernel's copying. */
void access_site__copy_wait(struct access_site *site, const struct memory_speed *speed);

/* Nanoseconds, and bytes per nanosecond. Where they were not measured, typical ones. */
double level__latency(const struct memory_speed *speed, enum cost level);
double level__bandwidth(const struct memory_speed *speed, enum cost level);

#endif /* __PERF_MEMLOC_WAIT_H */
