/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SETUID_H
#define __PERF_MEMLOC_SETUID_H

/* Tells the user and the report of processes that the kernel stopped sampling at an exec. */
struct listener *setuid_notes__new(void);

#endif /* __PERF_MEMLOC_SETUID_H */
