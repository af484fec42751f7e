/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CHASE_H
#define __PERF_MEMLOC_CHASE_H

#include "memloc/sampler/x86/operand.h"
#include "memloc/sampler/x86/stopped.h"

/*
 * The next access of @insn, which ran last, if a loop comes back to it. With
 * @hopeful, a loop is taken to go on where registers alone do not tell.
 */
bool stop__chase(const struct stop *stop, const struct x86_insn *insn, bool hopeful,
		 struct timer_access *access);

#endif /* __PERF_MEMLOC_CHASE_H */
