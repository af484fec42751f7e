/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MEMORY_SPEED_H
#define __PERF_MEMLOC_MEMORY_SPEED_H

#include "memloc/model/hardware.h"

/*
 * Fills in what is remembered since this boot, or else measures one thread and remembers
 * that, which takes some tens of milliseconds. What cannot be measured is left 0.
 */
void memory_speed__get(struct memory_speed *speed);
/* Measures afresh, all threads too, which loads the whole machine. Returns 0 or -errno. */
int memory_speed__measure_all(struct memory_speed *speed);

#endif /* __PERF_MEMLOC_MEMORY_SPEED_H */
