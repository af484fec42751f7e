/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REFUSALS_H
#define __PERF_MEMLOC_REFUSALS_H

#include <stdbool.h>

struct evlist;
struct record_opts;

/* Each prints why not. */
bool timer_can_record(struct evlist *evlist, const struct record_opts *opts);
bool can_follow_mremap(const struct record_opts *opts);

#endif /* __PERF_MEMLOC_REFUSALS_H */
