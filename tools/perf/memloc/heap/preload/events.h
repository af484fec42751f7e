/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_EVENTS_H
#define __PERF_MEMLOC_PRELOAD_EVENTS_H

#include "memloc/heap/preload/stack.h"
#include "memloc/heap/wire.h"

/* Connects to the recorder, unless an earlier event has done that. */
void events__start(char * const *environment);

/* Gives up on this process, and on the children that it forks from now on. */
void events__stop_for_deep_binding(void);

/* In that mode, the kernel kills a thread that reads the time stamp counter. */
void events__stop_for_strict_seccomp(void);

/* Whether the program has a seccomp filter that perf does not have. */
bool events__have_filter(void);

/* Connects while that is still allowed. The children that are forked from now on do not. */
void events__expect_filter(void);

/* Where the memory is mapped that this process or an ancestor shares with the recorder. */
struct bounds events__shared_memory(void);

void events__free(const void *addr);
void events__alloc(const void *addr, u64 size, const struct caller *caller);

/* Any other event. Only those that bring a new block need a @caller. */
void events__add(enum wire_kind kind, const void *addr, u64 size, const struct caller *caller);

#endif /* __PERF_MEMLOC_PRELOAD_EVENTS_H */
