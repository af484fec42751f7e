/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MAPPED_FILE_H
#define __PERF_MEMLOC_MAPPED_FILE_H

#include <stdbool.h>
#include <linux/types.h>

struct perf_record_mmap2;

/*
 * The file that @record maps, as an O_PATH descriptor, or -1. @record has an inode or a
 * build id. With @spare_mounts, no file is opened that could make an unmount fail.
 */
int mapped_file__open(const struct perf_record_mmap2 *record, bool spare_mounts);

/* The generation of that file's inode, or 0 if it is unknown. */
u64 mapped_file__generation(const struct perf_record_mmap2 *record);

#endif /* __PERF_MEMLOC_MAPPED_FILE_H */
