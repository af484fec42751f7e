/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SWAP_H
#define __PERF_MEMLOC_SWAP_H

#include <stddef.h>

struct evlist;
struct perf_sample;
union perf_event;

/* Completes the swapping of a record that the session has delivered with @sample. */
void inject_swap__record(struct evlist *evlist, union perf_event *event,
			 const struct perf_sample *sample);
/* Swaps a header feature. Fails, with a warning, for one that must be left out. */
int inject_swap__feature(int feat, void *data, size_t size);

#endif /* __PERF_MEMLOC_SWAP_H */
