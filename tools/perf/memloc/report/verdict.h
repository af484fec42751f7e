/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_VERDICT_H
#define __PERF_MEMLOC_VERDICT_H

#include "memloc/views/table.h"

struct access_sites;

/* Says in the summary and the overview whether memory is the problem. @sites may be NULL. */
void report__add_verdict(struct report *report, const struct access_sites *sites);

#endif /* __PERF_MEMLOC_VERDICT_H */
