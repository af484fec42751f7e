/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STOP_H
#define __PERF_MEMLOC_STOP_H

#include "memloc/sampler/x86/operand.h"
#include "memloc/sampler/x86/stopped.h"

/* The access that the thread waited for. */
struct timer_access stop__access(const struct stop *stop);

#endif /* __PERF_MEMLOC_STOP_H */
