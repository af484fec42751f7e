/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_KERNEL_H
#define __PERF_MEMLOC_KERNEL_H

#include "memloc/probe/probe.h"

bool probe__phys_user(struct probe_result *result);
bool probe__phys_direct_map(struct probe_result *result);
bool probe__phys_vmalloc(struct probe_result *result);
bool probe__page_size(struct probe_result *result);
bool probe__mmap2(struct probe_result *result);
bool probe__build_id(struct probe_result *result);
bool probe__mremap(struct probe_result *result);
bool probe__mmap3(struct probe_result *result);
bool probe__memory_topology(struct probe_result *result);

#endif /* __PERF_MEMLOC_KERNEL_H */
