/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PROC_H
#define __PERF_MEMLOC_PROC_H

#include <stdbool.h>
#include <linux/types.h>

struct machine;
struct spaces;

/* Adds what /proc shows of a process now. Returns whether that is the whole of it. */
bool spaces__read_proc(struct spaces *spaces, struct machine *machine, u32 pid, u32 tid);

/* Whether the pids in /proc are those of our samples, and not another namespace's. */
bool proc_is_ours(void);

#endif /* __PERF_MEMLOC_PROC_H */
