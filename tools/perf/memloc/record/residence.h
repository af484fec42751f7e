/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RESIDENCE_H
#define __PERF_MEMLOC_RESIDENCE_H

struct listener;

/* Writes a FACT_RESIDENT now and then. Returns NULL if memory runs out. */
struct listener *residence__new(void);

#endif /* __PERF_MEMLOC_RESIDENCE_H */
