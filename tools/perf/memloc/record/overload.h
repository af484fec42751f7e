/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_OVERLOAD_H
#define __PERF_MEMLOC_OVERLOAD_H

/* Tells the user when samples come faster than they are handled, and names a rate that would do. */
struct listener *overload__new(void);

#endif /* __PERF_MEMLOC_OVERLOAD_H */
