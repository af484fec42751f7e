/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DIFF_H
#define __PERF_MEMLOC_DIFF_H

#include <stdbool.h>

/* perf mem diff. @force, @cpus and @type are the -f, -C and -t before the word "diff". */
int mem_diff__run(int argc, const char **argv, bool force, const char *cpus, int type);

#endif /* __PERF_MEMLOC_DIFF_H */
