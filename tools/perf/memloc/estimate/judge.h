/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_JUDGE_H
#define __PERF_MEMLOC_JUDGE_H

#include "memloc/estimate/access_site.h"

/* Makes all estimates, after the last sample. Returns 0 or -ENOMEM. */
int access_sites__judge(struct access_sites *sites);

#endif /* __PERF_MEMLOC_JUDGE_H */
