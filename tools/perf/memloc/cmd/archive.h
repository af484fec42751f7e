/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ARCHIVE_H
#define __PERF_MEMLOC_ARCHIVE_H

#include <stdbool.h>

/* perf mem archive. @force is whether -f came before the word "archive". */
int mem_archive__command(int argc, const char **argv, bool force);

#endif /* __PERF_MEMLOC_ARCHIVE_H */
