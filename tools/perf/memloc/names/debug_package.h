/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DEBUG_PACKAGE_H
#define __PERF_MEMLOC_DEBUG_PACKAGE_H

struct dso;

/* A sentence on how to get the debug info that @dso lacks, or NULL if there is no way. */
const char *debug_info_advice(struct dso *dso);

#endif /* __PERF_MEMLOC_DEBUG_PACKAGE_H */
