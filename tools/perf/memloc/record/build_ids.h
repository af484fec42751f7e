/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BUILD_IDS_H
#define __PERF_MEMLOC_BUILD_IDS_H

struct listener;

/* Says which build each mapped binary is, and keeps a copy of it. NULL if memory runs out. */
struct listener *build_id_listener__new(void);

#endif /* __PERF_MEMLOC_BUILD_IDS_H */
