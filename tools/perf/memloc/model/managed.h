/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MANAGED_H
#define __PERF_MEMLOC_MANAGED_H

#include "memloc/model/region.h"

struct fact;

/* Takes FACT_MANAGED_HEAP and FACT_JIT_SYMBOL. */
int regions__apply_managed(struct regions *regions, const struct fact *fact);

/* What struct instruction has for the code at @ip, in the anonymous memory of @map. */
u64 regions__generated_address(struct regions *regions, u32 pid, struct map *map, u64 ip);
/* Another instruction has been generated at @ip, where no symbol is known. */
int regions__replace_generated(struct regions *regions, u32 pid, u64 ip);

#endif /* __PERF_MEMLOC_MANAGED_H */
