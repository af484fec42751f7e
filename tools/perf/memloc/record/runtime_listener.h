/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RUNTIME_LISTENER_H
#define __PERF_MEMLOC_RUNTIME_LISTENER_H

struct listener;

struct listener *runtime_listener__new(void);

#endif /* __PERF_MEMLOC_RUNTIME_LISTENER_H */
