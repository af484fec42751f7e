/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STALL_H
#define __PERF_MEMLOC_STALL_H

#include "memloc/sampler/x86/plan_builder.h"

/* Adds all the rules for the draft's place. The last one always applies. */
void draft__find_stall(struct draft *draft);

#endif /* __PERF_MEMLOC_STALL_H */
