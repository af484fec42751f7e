/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_EVENTS_H
#define __PERF_MEMLOC_PRELOAD_EVENTS_H

#include "memloc/heap/preload/freestanding.h"
#include "memloc/heap/wire.h"

void events__free(const void *addr);
void events__alloc(const void *addr, u64 size, const struct caller *caller);
/* After the call, and only for a @size below LARGE_BLOCK. */
void events__resize(const void *old, const void *addr, u64 size, const struct caller *caller);

/* Any other event. Only those that bring a new block need a @caller. */
void events__add(enum wire_kind kind, const void *addr, u64 size, const struct caller *caller);

#endif /* __PERF_MEMLOC_PRELOAD_EVENTS_H */
