/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_THREAD_STACKS_H
#define __PERF_MEMLOC_THREAD_STACKS_H

struct listener;

/* Writes where each sampled thread has its stack. Returns NULL if memory runs out. */
struct listener *thread_stacks__new(void);

#endif /* __PERF_MEMLOC_THREAD_STACKS_H */
