/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REGION_FACTS_H
#define __PERF_MEMLOC_REGION_FACTS_H

#include "memloc/model/region.h"

struct fact;

/* Applies a fact of mapping_fact.h, and ignores any other. */
int regions__apply_fact(struct regions *regions, const struct fact *fact);

/* Whether the recorder could not tell what lay at @addr at @time. */
bool regions__in_doubt(struct regions *regions, u32 pid, u64 addr, u64 time);

#endif /* __PERF_MEMLOC_REGION_FACTS_H */
