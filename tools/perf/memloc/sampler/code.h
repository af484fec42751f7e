/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CODE_H
#define __PERF_MEMLOC_CODE_H

#include "memloc/perfdata/timer_sample.h"

struct code_cache;
struct plan;
struct remote;
struct space;

/* Keeps the code that samples have hit, up to a fixed amount of memory. */
struct code_cache *code_cache__new(void);
void code_cache__delete(struct code_cache *cache);

/*
 * The plan for a sample of @remote at @ip, which lasts until the next call. If the
 * code that ran there is not known, returns NULL and sets @why_not.
 */
struct plan *code_cache__plan(struct code_cache *cache, struct remote *remote, u64 ip,
			      enum timer_addr *why_not);

#endif /* __PERF_MEMLOC_CODE_H */
