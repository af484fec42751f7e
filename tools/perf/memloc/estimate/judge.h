/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_JUDGE_H
#define __PERF_MEMLOC_JUDGE_H

#include "memloc/estimate/access_site.h"

/* Makes all estimates, after the last sample. Returns 0 or -ENOMEM. */
int trails__judge(struct trails *trails);

#endif /* __PERF_MEMLOC_JUDGE_H */
