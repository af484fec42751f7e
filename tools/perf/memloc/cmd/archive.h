/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ARCHIVE_H
#define __PERF_MEMLOC_ARCHIVE_H

int mem_archive__command(int argc, const char **argv);

#endif /* __PERF_MEMLOC_ARCHIVE_H */
