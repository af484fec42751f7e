/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CARRY_OVER_H
#define __PERF_MEMLOC_CARRY_OVER_H

/* Begins each file of --switch-output with the names and mappings of all living processes. */
struct listener *carry_over__new(void);

#endif /* __PERF_MEMLOC_CARRY_OVER_H */
