/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ACCOUNTING_H
#define __PERF_MEMLOC_ACCOUNTING_H

struct listener;

/* Writes the FACT_RUN of each file. Returns NULL if memory runs out. */
struct listener *accounting__new(void);

#endif /* __PERF_MEMLOC_ACCOUNTING_H */
