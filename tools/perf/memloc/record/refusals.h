/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REFUSALS_H
#define __PERF_MEMLOC_REFUSALS_H

#include <stdbool.h>

struct evlist;
struct record_opts;

/* Prints why not. */
bool timer_can_record(struct evlist *evlist, const struct record_opts *opts, bool beside_hardware);

/* Whether the timer refuses the option with this long name, whatever its value. */
bool timer_refuses(const char *option);

/* What keeps the recorder from seeing each record in time order, or NULL if nothing does. */
const char *obstacle_to_stream(const struct record_opts *opts);

#endif /* __PERF_MEMLOC_REFUSALS_H */
