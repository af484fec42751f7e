/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TRY_H
#define __PERF_MEMLOC_TRY_H

/* perf mem try. Returns perf's exit status. */
int mem_try__run(int argc, const char **argv);

#endif /* __PERF_MEMLOC_TRY_H */
