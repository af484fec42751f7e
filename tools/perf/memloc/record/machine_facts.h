/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MACHINE_FACTS_H
#define __PERF_MEMLOC_MACHINE_FACTS_H

struct listener;

/* Writes the facts of model/hardware.h. Returns NULL if memory runs out. */
struct listener *machine_listener__new(void);

#endif /* __PERF_MEMLOC_MACHINE_FACTS_H */
