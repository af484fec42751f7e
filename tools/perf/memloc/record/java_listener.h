/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_JAVA_LISTENER_H
#define __PERF_MEMLOC_JAVA_LISTENER_H

struct listener;

/* It needs Zydis. */
struct listener *java_listener__new(void);

#endif /* __PERF_MEMLOC_JAVA_LISTENER_H */
