/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_INODE_H
#define __PERF_MEMLOC_INODE_H

#include <stdbool.h>
#include <linux/types.h>

struct build_id;
struct perf_record_mmap2;

/* The generation of an open file's inode, or 0 if its filesystem does not tell. */
u64 inode__generation(int fd);

bool inode__is_elf(int fd);
bool inode__build_id(int fd, struct build_id *bid);

/* Btrfs and overlayfs make up a device for each subvolume or layer. */
bool inode__stat_hides_device(int fd);

/* Whether @fd is the inode in @record. An unknown generation matches any. */
bool inode__is_mapped_by(int fd, const struct perf_record_mmap2 *record);

#endif /* __PERF_MEMLOC_INODE_H */
