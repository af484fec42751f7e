/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RECORDED_CACHES_H
#define __PERF_MEMLOC_RECORDED_CACHES_H

#include "memloc/read/recording.h"

struct fact;

/* Takes a FACT_CACHE. Both return 0 or -ENOMEM. */
int recording__add_cache(struct recording *recording, const struct fact *fact);
/* For before the first sample, and after a FACT_HARDWARE. @given is as for caches__settle(). */
int recording__settle_caches(struct recording *recording, const u64 *given);

#endif /* __PERF_MEMLOC_RECORDED_CACHES_H */
