/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SUBVOLUMES_H
#define __PERF_MEMLOC_SUBVOLUMES_H

struct listener;

/* Writes which subvolume each file mapped from Btrfs is in. Returns NULL if memory runs out. */
struct listener *subvolumes__new(void);

#endif /* __PERF_MEMLOC_SUBVOLUMES_H */
