/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BUILD_IDS_H
#define __PERF_MEMLOC_BUILD_IDS_H

#include <stdbool.h>

struct listener;

/* Says which build each mapped binary is, and keeps a copy of it. NULL if memory runs out. */
struct listener *build_id_listener__new(bool has_heap);

#endif /* __PERF_MEMLOC_BUILD_IDS_H */
