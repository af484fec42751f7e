/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REPLACED_H
#define __PERF_MEMLOC_REPLACED_H

#include "memloc/sampler/x86/plan_builder.h"

/* Whether the thread goes straight on to store to memory that the term @addr is loaded from. */
bool draft__replaces_pointer(const struct draft *draft, u16 addr);

#endif /* __PERF_MEMLOC_REPLACED_H */
