/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ADVICE_H
#define __PERF_MEMLOC_ADVICE_H

struct access_sites;
struct value;

/* Adds the findings that rest on the estimates, and on no view's table. */
void access_sites__advise(const struct access_sites *sites, struct value *findings);

#endif /* __PERF_MEMLOC_ADVICE_H */
