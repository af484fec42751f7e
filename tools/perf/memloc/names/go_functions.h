/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_GO_FUNCTIONS_H
#define __PERF_MEMLOC_GO_FUNCTIONS_H

#include <linux/compiler.h>

struct map;

/* Gives the Go program of @map its functions' symbols, if it has been stripped of them. */
#ifdef HAVE_LIBDW_SUPPORT
void go_functions__load(struct map *map);
#else
static inline void go_functions__load(struct map *map __maybe_unused) {}
#endif

#endif /* __PERF_MEMLOC_GO_FUNCTIONS_H */
