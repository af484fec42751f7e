/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ALLOCATOR_H
#define __PERF_MEMLOC_ALLOCATOR_H

#include "memloc/model/place.h"

/* Whether a function, by its whole name, only passes an allocation on, as xmalloc() does. */
bool is_wrapper_name(const char *function);
/* Whether that name, such as node_alloc(), could also be that of a whole allocator. */
bool is_allocator_name(const char *function);
/* Whether it gets large blocks in order to hand out small ones. */
bool is_pool_name(const char *function);

/* Whether it is in malloc() or its kin, of any allocator. */
bool instruction__is_allocator(struct instruction code);

#endif /* __PERF_MEMLOC_ALLOCATOR_H */
