/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SKEW_H
#define __PERF_MEMLOC_SKEW_H

#include "memloc/estimate/density.h"

/*
 * After find_densities(), corrects those of objects whose lines are used as by Zipf's law.
 * Returns how many draws of other objects may be far colder than their density says.
 */
size_t draws__fit_skew(struct draw *draws, size_t nr);

#endif /* __PERF_MEMLOC_SKEW_H */
