/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SYNTHESIZE_H
#define __PERF_MEMLOC_SYNTHESIZE_H

#include "memloc/perfdata/mmap3.h"

/* Fails, and says what to do instead, if --mmap3 was given on a kernel without it. */
int mmap3__check_kernel(void);

/* The MMAP3 record for an MMAP2 record that was made from /proc/PID/maps. */
union perf_event *mmap3__synthesize(const union perf_event *mmap2, union mmap_buffer *to);

#endif /* __PERF_MEMLOC_SYNTHESIZE_H */
