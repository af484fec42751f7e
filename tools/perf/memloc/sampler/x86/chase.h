/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CHASE_H
#define __PERF_MEMLOC_CHASE_H

#include "memloc/sampler/x86/plan_builder.h"

/*
 * Adds rules for the next access of @load, if a loop comes back to it. @when is
 * the condition that it ran last. With @hopeful, a loop is taken to go on where
 * the registers alone do not tell.
 */
void draft__add_chase(struct draft *draft, u16 when, const struct x86_insn *load, bool hopeful);

#endif /* __PERF_MEMLOC_CHASE_H */
